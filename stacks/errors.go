package stacks

import (
	"errors"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state/lease"
)

// An operation's error joins one error for each problem. Use errors.Is with these values to tell what kind of
// problem is among them, and errors.As with the types below for the details. No text or field holds a secret.
var (
	// ErrLocked means that another run holds the deployment's lock, or that of a Pulumi project's stack.
	ErrLocked = errors.New("the deployment is locked")
	// ErrNotConfirmed means that Options.Confirm returned false. Nothing of that plan was changed.
	ErrNotConfirmed = errors.New("the plan was not confirmed")
	// ErrConsentNeeded means that a change needs one of the consents in Options, such as Adopt.
	ErrConsentNeeded = errors.New("a change needs consent")
	// ErrPlanDiffers means that the run would not do what Options.Plan says.
	ErrPlanDiffers = errors.New("the saved plan does not hold")
	// ErrNotReady means that an object was applied, and then failed or did not become ready in time.
	ErrNotReady = errors.New("an object is not ready")
	// ErrNoState means that there are no outputs to read, because the deployment does not exist.
	ErrNoState = errors.New("the deployment has no state")
	// ErrOtherOwner means that Owner.Destroy deleted nothing, because the deployment has another Token.
	ErrOtherOwner = errors.New("the deployment has another owner")
)

// problem is a masked error that is also of one of the kinds above.
type problem struct{ masked, kind error }

func (p problem) Error() string { return p.masked.Error() }

func (p problem) Is(target error) bool { return target == p.kind || errors.Is(p.masked, target) }

// LockedError has the details of ErrLocked.
type LockedError struct {
	problem
	// Holder names the other run: user@host, its process, and since when.
	Holder string
}

// ConsentError has the details of ErrConsentNeeded.
type ConsentError struct {
	problem
	// Object is Kind/namespace/name, or Kind/name.
	Source, Object string
	// These are the Options that the change needs.
	Adopt, ForceConflicts, AllowReplace, DeleteData, MigrateCRDs, RemoveExtras bool
}

// NotReadyError has the details of ErrNotReady.
type NotReadyError struct {
	problem
	// Object is Kind/namespace/name, or Kind/name.
	Source, Object string
}

// publicError masks each of the errors joined in err, and gives it its public type where it has one.
func publicError(err error, mask *redact.Mask) error {
	return fault.Map(err, func(source string, cause error) error {
		masked := fault.Masked(cause, mask.Message)
		if held, ok := errors.AsType[*lease.HeldError](cause); ok {
			return &LockedError{problem{masked, ErrLocked}, mask.Text(held.Holder)}
		}
		if held, ok := errors.AsType[*project.LockedError](cause); ok {
			return &LockedError{problem{masked, ErrLocked}, mask.Text(held.Holder)}
		}
		if refused, ok := errors.AsType[*plan.ConsentError](cause); ok {
			public := &ConsentError{problem: problem{masked, ErrConsentNeeded}, Source: source, Object: mask.Text(refused.ID.String())}
			consent.ToFields(refused.Needs, public)
			return public
		}
		if waited, ok := errors.AsType[*ready.NotReadyError](cause); ok {
			return &NotReadyError{problem{masked, ErrNotReady}, source, mask.Text(waited.ID.String())}
		}
		if kind := publicKind(cause); kind != nil {
			return problem{masked, kind}
		}
		return masked
	})
}
