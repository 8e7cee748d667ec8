// Package inventory is the stored record of what a deployment owns.
package inventory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/object"
)

// formatVersion changes, with a migration in Decode, when an older kdeploy
// would misread the format.
const formatVersion = 1

// Inventory lists everything that a deployment created, or was about to create.
type Inventory struct {
	Version int `json:"version"`
	// Cluster is the UID of kube-system, where that can be read.
	Cluster types.UID `json:"cluster,omitempty"`
	LastRun *Run      `json:"lastRun,omitempty"`
	// Stacks holds a digest of what each stored checkpoint lists. It is empty where that is not known.
	Stacks map[string]string `json:"stacks"`
	// Releases are keyed by namespace and release name, which outlive a source's name.
	Releases map[string]Release  `json:"releases"`
	Objects  map[object.ID]Entry `json:"-"`
	// Projects names the source of each Pulumi project's stack, by where that is. The rest is stored apart, encrypted.
	Projects   map[string]string `json:"projects,omitempty"`
	LeftBehind []LeftBehind      `json:"leftBehind,omitempty"`
	// Handovers are keyed by source.
	Handovers map[string]Handover `json:"handovers,omitempty"`
	// Departures are those that have not finished.
	Departures []Departure `json:"departures,omitempty"`
	// Recreations are those that have not finished. While there is one, the inventory is stored encrypted.
	Recreations []*Recreation `json:"recreations,omitempty"`
	// Revision is the latest in the history, and Contents a digest of its sources. An unchanged run needs no more of the history.
	Revision int    `json:"revision,omitempty"`
	Contents string `json:"contents,omitempty"`
	// Owner is the token of the Pulumi resource that last brought the deployment up.
	Owner string `json:"owner,omitempty"`
	// Destroyed says that all that is listed is what a destroy has kept.
	Destroyed bool `json:"destroyed,omitempty"`
	// Environment and Configs are those of the last up.
	Environment string   `json:"environment,omitempty"`
	Configs     []string `json:"configs,omitempty"`
	// Sealed says that the inventory is stored encrypted, because a name in it holds a secret or once did.
	Sealed bool `json:"sealed,omitempty"`
}

// LeftBehind is an object that an adopted Helm release had, and the config lacks. It is not the deployment's.
type LeftBehind struct {
	object.ID
	Version string    `json:"version"`
	UID     types.UID `json:"uid,omitempty"`
	Source  string    `json:"source"`
	Release string    `json:"release"`
}

// Run is the latest run that changed the deployment.
type Run struct {
	Started time.Time `json:"started"`
	// By is user@host.
	By     string    `json:"by"`
	Status RunStatus `json:"status"`
}

// RunStatus says how a run ended.
type RunStatus string

// A run counts as failed until it has finished.
const (
	RunDone   RunStatus = "done"
	RunFailed RunStatus = "failed"
)

// Entry is one owned object.
type Entry struct {
	object.ID
	Version string `json:"version"`
	Source  string `json:"source"`
	// Stack is the Pulumi stack that lists the object.
	Stack string `json:"stack,omitempty"`
	// Depth is the length of the longest chain of sources that come before it.
	Depth int `json:"depth,omitempty"`
	// UID is empty until the object is known to exist.
	UID types.UID `json:"uid,omitempty"`

	// ManifestDigest and LiveDigest date from when the manifest and the live object last
	// agreed. While neither has changed, no dry run is needed.
	ManifestDigest string `json:"declared,omitempty"`
	LiveDigest     string `json:"seen,omitempty"`
	// Adjusted holds, by path, a digest of the declared value and of the value that admission stored instead.
	Adjusted map[string]string `json:"adjusted,omitempty"`
	// Items holds digests of the declared items of lists that others add to.
	Items []string `json:"items,omitempty"`
	// SecretPaths held a secret, so their old values are never shown.
	SecretPaths []string `json:"secretPaths,omitempty"`
	// FormerSecretPaths held one earlier, so a revision's values there are not shown either.
	FormerSecretPaths []string        `json:"formerSecretPaths,omitempty"`
	SecretID          object.SecretID `json:"secretID,omitzero"`
	ConfigAlias       ConfigAlias     `json:"configAlias,omitzero"`

	Keep bool `json:"keep,omitempty"`
	// Implicit marks a namespace made on the user's behalf.
	Implicit bool `json:"implicit,omitempty"`
	// Adopting stays set until the previous tool's field ownership is gone.
	Adopting bool `json:"adopting,omitempty"`
	// Since is the revision that first created the object. It is 0 for an object that was adopted, or that is older than the history.
	Since int `json:"since,omitempty"`
	// Ran marks a Job or a Pod that succeeded and is gone, and that an undo did not run again.
	Ran bool `json:"ran,omitempty"`
	// Unfinished marks a Job that was waited for and not seen to succeed.
	Unfinished bool `json:"unfinished,omitempty"`
}

// ConfigAlias lets a workload keep a digest of its config that another data key has made, so that a lost state restarts nothing.
type ConfigAlias struct {
	// Annotation is the workload's digest, and Digest is that of the same config with the present key.
	Annotation string `json:"annotation"`
	Digest     string `json:"digest"`
}

// AllSecretPaths returns the fields that hold a secret, or ever did.
func (e Entry) AllSecretPaths() []string { return slices.Concat(e.SecretPaths, e.FormerSecretPaths) }

// Release is a chart's release. Its rendered text is stored apart, encrypted.
type Release struct {
	Source string `json:"source"`
	Depth  int    `json:"depth,omitempty"`
	// Installed is set once the install hooks have succeeded.
	Installed bool `json:"installed,omitempty"`
	// DeployedDigest covers the objects and hooks of the last run in which all hooks succeeded.
	DeployedDigest string `json:"settled,omitempty"`
	// Hooks says how far the hooks of an unfinished change have got.
	Hooks HookProgress `json:"hooks,omitzero"`
	// LeftAt is the revision in which the release left the config. The source's objects from then on are not the release's.
	LeftAt int `json:"leftAt,omitempty"`
	// SkipsDeleteHooks is set once the delete hooks have run, or once the objects have moved to another source.
	SkipsDeleteHooks bool `json:"skipsDeleteHooks,omitempty"`
}

// HookProgress keeps a repeated run from repeating the hooks that have succeeded.
type HookProgress struct {
	// Change identifies what the hooks run for. The progress is void for any other change.
	Change string `json:"change"`
	// Attempt is a random mark on the hooks' objects, by which a later run recognises a hook that is still running.
	Attempt string `json:"attempt"`
	// Done lists the events, and the Jobs and Pods of an event, that have succeeded.
	Done []string `json:"done,omitempty"`
}

// Has reports whether an entry is one of the release's objects. CRDs and Namespaces are shared, and do not count.
func (r Release) Has(entry Entry) bool {
	return entry.Source == r.Source && !entry.IsCRD() && !entry.IsNamespace() && (r.LeftAt == 0 || entry.Since < r.LeftAt)
}

// New returns an empty inventory.
func New() *Inventory {
	return &Inventory{
		Version: formatVersion,
		Stacks:  map[string]string{}, Releases: map[string]Release{}, Objects: map[object.ID]Entry{},
	}
}

// Empty reports whether nothing is left to remember.
func (inv *Inventory) Empty() bool {
	return len(inv.Objects)+len(inv.Releases)+len(inv.Projects)+len(inv.Handovers)+len(inv.Departures) == 0
}

// Clone returns a copy that later changes do not reach.
func (inv *Inventory) Clone() *Inventory {
	c := *inv
	c.Stacks, c.Releases, c.Objects, c.Projects = maps.Clone(inv.Stacks), maps.Clone(inv.Releases), maps.Clone(inv.Objects), maps.Clone(inv.Projects)
	c.Handovers, c.Departures = maps.Clone(inv.Handovers), slices.Clone(inv.Departures)
	return &c
}

// Entries returns the objects in a stable order.
func (inv *Inventory) Entries() []Entry { return Sorted(inv.Objects) }

// Sorted orders entries by source, then by identity.
func Sorted(entries map[object.ID]Entry) []Entry {
	return Select(entries, func(Entry) bool { return true })
}

// Select returns the entries that match, in the order of Sorted. It sorts only those.
func Select(entries map[object.ID]Entry, matches func(Entry) bool) []Entry {
	var selected []Entry
	for _, entry := range entries {
		if matches(entry) {
			selected = append(selected, entry)
		}
	}
	slices.SortFunc(selected, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Source, b.Source), a.Compare(b.ID)) })
	return selected
}

// Sources returns the names of the sources that own something, sorted.
func (inv *Inventory) Sources() []string {
	names := map[string]bool{}
	for _, entry := range inv.Objects {
		names[entry.Source] = true
	}
	for _, release := range inv.Releases {
		names[release.Source] = true
	}
	for _, source := range inv.Projects {
		names[source] = true
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

type document struct {
	*Inventory
	Objects *[]Entry `json:"objects"`
}

// Encode gives the same bytes for the same inventory.
func (inv *Inventory) Encode() ([]byte, error) {
	entries := append([]Entry{}, inv.Entries()...)
	return json.Marshal(document{inv, &entries})
}

// Decode reads a stored inventory. An incomplete one is an error, never an empty inventory.
func Decode(data []byte) (*Inventory, error) {
	stored := document{Inventory: New()}
	stored.Version = 0
	err := json.Unmarshal(data, &stored)
	switch {
	case stored.Version > formatVersion:
		return nil, fmt.Errorf("the inventory has format %d, and this kdeploy reads up to %d; upgrade kdeploy", stored.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("the inventory is damaged: %w; %s", err, repair)
	case stored.Version < 1 || stored.Objects == nil || stored.Stacks == nil || stored.Releases == nil:
		return nil, fmt.Errorf("the inventory is incomplete; %s", repair)
	}
	for _, entry := range *stored.Objects {
		stored.Inventory.Objects[entry.ID] = entry
	}
	return stored.Inventory, nil
}

const repair = "restore it from a backup, or delete the state so that `kdeploy up` rebuilds it"
