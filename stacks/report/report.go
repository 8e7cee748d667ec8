// Package report holds what a run tells its caller: events while it works,
// and a Report at the end. No secret appears in either.
package report

import (
	"slices"
	"time"
)

// Report is the outcome of a run. Its JSON is what --json prints.
type Report struct {
	Deployment  string  `json:"deployment"`
	Environment string  `json:"environment,omitempty"`
	Cluster     Cluster `json:"cluster"`
	// Configs are the files that the config was merged from.
	Configs []string `json:"configs"`
	// Base is set by Diff, whose changes no API server has verified.
	Base Base `json:"base,omitzero"`
	// Revision is the one that the run has added, and RollbackTo the one that a rollback goes back to.
	Revision   int `json:"revision,omitempty"`
	RollbackTo int `json:"rollbackTo,omitempty"`

	Summary Summary `json:"summary"`
	// Changes leaves out the objects that stay the same.
	Changes []Change `json:"changes"`
	// Impact is what the changes do to running pods. It never stops a run.
	Impact []Impact `json:"impact"`
	// Hooks are the Helm hooks that ran, or would run.
	Hooks []Hook `json:"hooks"`
	// Tests are the charts' test hooks that ran, or would run, where they were asked for.
	Tests []Test `json:"tests,omitzero"`
	// Hidden are the differences that a transform keeps out of Changes.
	Hidden   []Hidden  `json:"hidden"`
	Sources  []Source  `json:"sources"`
	Stacks   []Stack   `json:"stacks"`
	Warnings []string  `json:"warnings"`
	Errors   []Problem `json:"errors"`
	// Extras are what the cluster has and the config lacks. They are no change.
	Extras []Extra `json:"extras"`
	// Outputs are the config's top-level outputs, after an Up that succeeded. Secret ones are masked.
	Outputs map[string]any `json:"outputs,omitempty"`
	// LastRun is set by Status, once the deployment has been run.
	LastRun *Run `json:"lastRun,omitempty"`
	// Revisions are set by History, oldest first.
	Revisions []Revision `json:"revisions,omitzero"`
	// Deployments are set by List.
	Deployments []Deployment `json:"deployments,omitzero"`
	// Rollback is the report of the rollback that has followed this run's failure.
	Rollback *Report `json:"rollback,omitempty"`
}

// Cluster says where a run went. Server is empty if it did not connect.
type Cluster struct {
	Context string `json:"context"`
	Server  string `json:"server"`
}

// Base is the git revision that the working tree is compared with.
type Base struct {
	// Ref is as it was given.
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
}

// New returns an empty report whose lists encode as [] and not as null.
func New(deployment string) *Report {
	return &Report{
		Deployment: deployment, Configs: []string{}, Extras: []Extra{},
		Changes: []Change{}, Impact: []Impact{}, Hooks: []Hook{}, Hidden: []Hidden{}, Sources: []Source{},
		Stacks: []Stack{}, Warnings: []string{}, Errors: []Problem{},
	}
}

// HasChanges reports whether the run changes something, or would. A deferred source may.
func (r *Report) HasChanges() bool {
	s := r.Summary
	return s.Create+s.Update+s.Replace+s.Delete+s.Adopt+len(r.Hooks) > 0 ||
		slices.ContainsFunc(r.Sources, func(source Source) bool { return source.Status == Deferred || source.Handover.Status != "" })
}

// IsHealthy reports whether Status has found every source ready or handed over, and no object drifted.
func (r *Report) IsHealthy() bool {
	return !slices.ContainsFunc(r.Sources, func(source Source) bool { return source.Status != Ready && source.Status != HandedOver }) &&
		!slices.ContainsFunc(r.Changes, func(change Change) bool { return change.Drift })
}

// Summary counts the sources' objects, and Pulumi projects' resources, by action. It leaves out hooks, and
// namespaces made on the user's behalf.
type Summary struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Adopt   int `json:"adopt"`
	Keep    int `json:"keep"`
	Same    int `json:"same"`
}

// Add counts one object.
func (s *Summary) Add(action Action) {
	switch action {
	case Create:
		s.Create++
	case Update:
		s.Update++
	case Replace:
		s.Replace++
	case Delete:
		s.Delete++
	case Adopt:
		s.Adopt++
	case Keep:
		s.Keep++
	case Same:
		s.Same++
	}
}

// Action is what happens to an object.
type Action string

// The actions. Keep is for an object that left the config and is not deleted.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Adopt   Action = "adopt"
	Keep    Action = "keep"
	Same    Action = "same"
)

// Status says how far a change, a hook or a source got.
type Status string

// Changes and hooks are Planned, Done, Failed or Skipped. Sources can also be
// Ready, NotReady, or Applied where they are not waited for, or Deferred where they
// can only be planned once the sources that they need are done, or HandedOver where another tool has them.
const (
	Planned  Status = "planned"
	Done     Status = "done"
	Failed   Status = "failed"
	Skipped  Status = "skipped"
	Ready    Status = "ready"
	NotReady Status = "not-ready"
	Applied  Status = "applied"
	Deferred Status = "deferred"

	HandedOver Status = "handed-over"
)

// PulumiResource is the APIVersion of a Pulumi project's resource, whose Kind is its type.
const PulumiResource = "pulumi"

// Object names a Kubernetes object, or a Pulumi project's resource, and its source.
type Object struct {
	Source     string `json:"source"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String is Kind/namespace/name, or Kind/name.
func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// Change is what happens to one object.
type Change struct {
	Action Action `json:"action"`
	Status Status `json:"status"`
	// Verified says whether the API server checked the change.
	Verified bool `json:"verified"`
	Object
	// Drift is set where the config is as last applied and the cluster is not.
	Drift bool `json:"drift,omitempty"`
	// Reason says why an object is replaced, kept or not verified.
	Reason string  `json:"reason,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// Secrets names those of the config's secrets whose value is new to the object, as after a rotation.
	Secrets []string `json:"secrets,omitempty"`
	// Body is the manifest of an object that is created or replaced, masked. A CRD's schemas are left out.
	Body map[string]any `json:"object,omitempty"`
}

// Field is one difference. Old is nil for an added field, New for a removed one.
type Field struct {
	Path string `json:"path"`
	Old  any    `json:"old"`
	New  any    `json:"new"`
	// Transform names the transform that set or hid the field.
	Transform string `json:"transform,omitempty"`
}

// Hidden lists the fields of one object that transforms leave as they are in
// the cluster. Old is the live value and New the declared one.
type Hidden struct {
	Object
	Fields []Field `json:"fields"`
}

// Extra is a field that a person has added, or a field or an object that an adopted Helm release had.
type Extra struct {
	Object
	// Path is empty for a whole object.
	Path  string `json:"path,omitempty"`
	Value any    `json:"value,omitempty"`
	// By is the field's manager, such as kubectl-edit, or the Helm release.
	By string `json:"by"`
}

// Hook is one run of a Helm hook.
type Hook struct {
	Object
	// Event is Helm's name for it, such as pre-install.
	Event  string `json:"event"`
	Status Status `json:"status"`
}

// Test is a Pod or a Job among a chart's test hooks.
type Test struct {
	Object
	Status Status `json:"status"`
	// Log is the end of what its containers have printed.
	Log string `json:"log,omitempty"`
}

// Chart is a source's Helm chart.
type Chart struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Previous is the version that was deployed before the run, if that is another.
	Previous string `json:"previous,omitempty"`
}

// Source is the outcome for one source.
type Source struct {
	Name    string `json:"name"`
	Status  Status `json:"status"`
	Objects int    `json:"objects"`
	// Message says what is not ready, what a deferred source waits for, or why it was skipped.
	Message string `json:"message,omitempty"`
	// Notes are a chart's NOTES.txt, after an install.
	Notes string `json:"notes,omitempty"`
	// Chart is empty for another kind of source, and for a chart that is not rendered yet.
	Chart Chart `json:"chart,omitzero"`
	// Handover is empty unless this run lets go of the source, or would.
	Handover Handover `json:"handover,omitzero"`
}

// Handover is a run's letting go of a source.
type Handover struct {
	// To is helm if Helm gets a record of the release, and empty otherwise.
	To string `json:"to,omitempty"`
	// Status is Planned, Done or Skipped, or Failed if the next run has to finish it.
	Status Status `json:"status"`
}

// Stack is one Pulumi stack. Its name carries no promise.
type Stack struct {
	Name    string  `json:"name"`
	Objects int     `json:"objects"`
	Ran     bool    `json:"ran"`
	Seconds float64 `json:"seconds"`
}

// Problem is one error. Source is empty where it concerns the whole run.
type Problem struct {
	Source  string `json:"source,omitempty"`
	Message string `json:"message"`
}

// Run describes the latest run that changed the deployment.
type Run struct {
	Started time.Time `json:"started"`
	// By is user@host.
	By string `json:"by"`
	// Status is Done, or Failed for a run that failed or has not finished.
	Status Status `json:"status"`
	// Running is set while that run is still under way.
	Running bool `json:"running,omitempty"`
}

// Deployment is one entry of a list.
type Deployment struct {
	Name        string `json:"name"`
	Environment string `json:"environment,omitempty"`
	// Backend is empty for a deployment that has objects in the cluster, and its state elsewhere.
	Backend  string   `json:"backend,omitempty"`
	Revision int      `json:"revision,omitempty"`
	Sources  []string `json:"sources"`
	Objects  int      `json:"objects"`
	LastRun  *Run     `json:"lastRun,omitempty"`
	// Destroyed says that its objects are only those that a destroy has kept.
	Destroyed bool `json:"destroyed,omitempty"`
	// Message says why its state could not be read.
	Message string `json:"message,omitempty"`
}

// Revision is a run that changed the deployment, or failed to.
type Revision struct {
	Number int `json:"number"`
	Run
	// Command is up, rollback, destroy or forget, or baseline for what there was before the first revision.
	Command string `json:"command"`
	// RollbackTo is the revision that a rollback went back to.
	RollbackTo int `json:"rollbackTo,omitempty"`
	// Commit is the one that was checked out where the config is. It is empty outside a git repository.
	Commit      string   `json:"commit"`
	Environment string   `json:"environment,omitempty"`
	Configs     []string `json:"configs"`
	Summary     Summary  `json:"summary"`
	// Errors are set only where History is asked for this one revision.
	Errors []Problem `json:"errors,omitempty"`
}
