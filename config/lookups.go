package config

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// lookups notes what CEL did not find, since its own errors say too little.
type lookups struct {
	// missed returns the latest key that was not there, and why.
	missed func() (key string, cause error)
	// failed is the latest error of reading a name.
	failed error
	// listErr is set if the expression has listed a scope that cannot be listed.
	listErr error
}

// failure returns nil for a name that is merely not there, which CEL can ask about.
func (l *lookups) failure(key string, err error) ref.Val {
	if errors.Is(err, expand.ErrNotSet) || errors.Is(err, fs.ErrNotExist) {
		l.missed = func() (string, error) { return key, err }
		return nil
	}
	l.failed = err
	return types.WrapErr(err)
}

func (l *lookups) unlisted(scope expand.Scope, lookup func(string) ref.Val) ref.Val {
	return &expand.LazyMap{Lookup: lookup, OnList: func() {
		l.listErr = fmt.Errorf("%[1]s cannot be listed; name one entry, as in %[1]s['NAME']", scope)
	}}
}

// ownCause returns the error of kdeploy's own that has made CEL fail, or nil.
func (l *lookups) ownCause(err error) error {
	if l.missed != nil {
		if key, cause := l.missed(); err.Error() == "no such key: "+key {
			return cause
		}
	}
	switch {
	case l.failed != nil && errors.Is(err, l.failed):
		return l.failed
	case errors.Is(err, expand.ErrTooCostly) || errors.Is(err, errReported):
		return err
	default:
		return nil
	}
}

func (l *lookups) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case l.ownCause(err) != nil:
		return l.ownCause(err)
	case strings.HasPrefix(err.Error(), "no such overload"):
		return fmt.Errorf("the expression mixes types (%w); convert one with string(), int() or double()", err)
	default:
		return fmt.Errorf("the expression fails: %w", err)
	}
}
