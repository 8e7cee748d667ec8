package secretstore

import (
	"context"
	"fmt"
	"sync"
)

// Need says which secrets an operation may go to a store for, and fails without.
type Need int

const (
	// All is for what is rendered to be deployed or compared.
	All Need = iota
	// Logins is for what is only fetched. Those that cannot be read are left out.
	Logins
	// None makes do with those that the environment has.
	None
)

type readsKey struct{}

// Once returns a context in which no secret is read twice, nor a failure repeated.
func Once(ctx context.Context) context.Context {
	if ctx.Value(readsKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, readsKey{}, &sync.Map{})
}

// Reader reads for one operation, and so keeps its context.
type Reader struct {
	ctx  context.Context
	Need Need
}

// NewReader shares its reads with the other readers of a context from Once.
func NewReader(ctx context.Context, need Need) Reader { return Reader{Once(ctx), need} }

// Without returns a reader that goes to no store.
func Without() Reader { return Reader{Need: None} }

// Read is the package's Read, once for an address.
func (r Reader) Read(address string) (string, error) {
	return r.once(address, func() (string, error) { return Read(r.ctx, address) })
}

// Run is the package's Run, once for a command and its folder.
func (r Reader) Run(command []string, dir string) (string, error) {
	return r.once(fmt.Sprintf("%q %q", dir, command), func() (string, error) { return Run(r.ctx, command, dir) })
}

func (r Reader) once(key string, read func() (string, error)) (string, error) {
	reads, _ := r.ctx.Value(readsKey{}).(*sync.Map)
	first, _ := reads.LoadOrStore(key, sync.OnceValues(read))
	return first.(func() (string, error))()
}
