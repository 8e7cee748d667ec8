package config

import (
	"errors"
	"fmt"
)

const (
	maxFileSize = 8 << 20
	maxDepth    = 100
	// maxExpansion bounds what aliases and expressions may make of a small file.
	maxExpansion = 64 << 20
	nodeCost     = 64
)

var errTooLarge = fmt.Errorf("aliases or expressions expand to more than %d MiB or about a million values; repeat less", maxExpansion>>20)

// errReported stands for a problem that the user hears of at its own place.
var errReported = errors.New("already reported")

// budget counts the bytes of an expansion.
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
