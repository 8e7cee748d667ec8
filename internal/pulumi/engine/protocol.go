package engine

import (
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// The parent sends JSON messages through a pipe of their own. The child answers on its output, in lines that
// start with a marker, so that its answers stay in order with what the engine prints.
const (
	// messagesFD is held open only by the parent, so it also closes when the parent is killed.
	messagesFD = 3
	// writeMarker is followed by the object.ID of a planned write that the provider asks for.
	writeMarker = "\x00write "
	// endMarker ends an update. It is followed by the first line of its error, if it failed.
	endMarker = "\x00end "
)

// message has one of Up, Command and Written.
type message struct {
	Up      *upRequest
	Command *command
	// EngineKey comes with those two. It travels here, and not in the environment or a file, where it could be read.
	EngineKey []byte
	Written   *written
}

// upRequest asks for an update of a stack that is in the folder.
type upRequest struct {
	Stack   string
	Program Program
	Plan    []plannedAction
	// Exclude are the URNs that the update leaves alone.
	Exclude []string
}

// command is one command line for the CLI.
type command struct {
	Args, Env []string
	// UserDir is set for a command that the user typed. It gets the real standard streams, and ends the child.
	UserDir string
}

type plannedAction struct {
	ID     object.ID
	Action report.Action
}

// written is the outcome of a write. The cause of a failure stays in the parent, since it can hold a secret.
type written struct {
	ID     object.ID
	Failed bool
}
