package report

// Event is a sign of progress. A run delivers its events one at a time.
type Event struct {
	// Unit is a source or a CRD shard, and empty for the run as a whole.
	Unit  string
	Stage Stage
	// Done of Total objects have finished the stage. Total is 0 where nothing is counted.
	Done, Total int
	// Message says what the unit waits for or why it failed, or holds the text of StageDetail or StageProblem.
	Message string
}

// Stage is what a unit is doing. Later releases may add stages.
type Stage string

// Stages of the run as a whole.
const (
	StageRendering Stage = "rendering"
	StagePlanning  Stage = "planning"
	StageLocking   Stage = "locking"
	StagePruning   Stage = "pruning"
	// StageWarning carries a warning, sent before the first write where it is known by then.
	StageWarning Stage = "warning"
)

// Stages of a unit, which ends in StageDone, StageFailed or StageSkipped.
const (
	StageQueued   Stage = "queued"
	StageHooks    Stage = "running hooks"
	StageApplying Stage = "applying"
	StageWaiting  Stage = "waiting"
	StageSettling Stage = "settling"
	StageTesting  Stage = "testing"
	StageDone     Stage = "done"
	StageFailed   Stage = "failed"
	StageSkipped  Stage = "skipped"
	// StageDetail carries a line from the Pulumi engine, and leaves the unit's stage as it is.
	StageDetail Stage = "detail"
	// StageProblem says in several lines why a workload is not ready yet, and leaves the unit's stage as it is.
	StageProblem Stage = "problem"
)
