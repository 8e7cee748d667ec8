package plan

import (
	"strings"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/object"
)

// ConsentError is a change that the user has to allow.
type ConsentError struct {
	ID      object.ID
	Needs   consent.Set
	message string
}

// NeedsConsent refuses a change. The remedy, which each front end words, replaces {consent} in the message, as in
// "undo the change, or {consent} to replace it". Without {consent}, the remedy follows the message.
func NeedsConsent(id object.ID, needs consent.Set, message string) error {
	before, after, found := strings.Cut(message, "{consent}")
	if !found {
		before += "; "
	}
	return &ConsentError{id, needs, before + needs.Remedy() + after}
}

func (e *ConsentError) Error() string { return e.message }
