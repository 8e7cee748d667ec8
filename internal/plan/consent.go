package plan

import "github.com/kdeploy/kdeploy/internal/object"

// Consent is what the user allowed.
type Consent struct {
	Adopt, ForceConflicts, AllowReplace, DeleteData, MigrateCRDs, RemoveExtras bool
}

// ConsentError is a change that the user has to allow with a flag.
type ConsentError struct {
	ID      object.ID
	Needs   Consent
	message string
}

// NeedsConsent is for a change that the planner does not plan: that of a Pulumi project's resource.
func NeedsConsent(id object.ID, needs Consent, message string) *ConsentError {
	return &ConsentError{id, needs, message}
}

func (e *ConsentError) Error() string { return e.message }
