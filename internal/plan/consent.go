package plan

import "github.com/kdeploy/kdeploy/internal/object"

// Consent is what the user allowed.
type Consent struct {
	Adopt, ForceConflicts, AllowReplace, DeleteData bool
}

// ConsentError is a change that the user has to allow with a flag.
type ConsentError struct {
	ID      object.ID
	Needs   Consent
	message string
}

func (e *ConsentError) Error() string { return e.message }
