package config

import (
	"errors"
	"fmt"
)

const (
	maxFileSize = 8 << 20
	maxDepth    = 100
	// maxExpansion limits the bytes that aliases and expressions may expand a file to.
	maxExpansion = 64 << 20
	nodeCost     = 64
)

var errTooLarge = fmt.Errorf("aliases or expressions expand to more than %d MiB or about a million values; repeat less", maxExpansion>>20)

var errTooDeep = errors.New("variables nest deeper than the limit; flatten them")

// errReported marks a failure whose cause has already been reported, so that it is not reported twice.
var errReported = errors.New("already reported")

// budget counts expanded bytes against maxExpansion.
type budget struct{ spent int }

// spend fails with errTooLarge once, and with errReported from then on.
func (b *budget) spend(bytes int) error {
	if b.exhausted() {
		return errReported
	}
	if b.spent += nodeCost + bytes; b.exhausted() {
		return errTooLarge
	}
	return nil
}

func (b *budget) exhausted() bool { return b.spent > maxExpansion }
