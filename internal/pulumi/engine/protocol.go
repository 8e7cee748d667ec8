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
	// replyMarker is followed by the reply that ends a command.
	replyMarker = "\x00reply "
)

// message has one of its fields set.
type message struct {
	Command *command
	Written *written
}

// command is one command line for the CLI.
type command struct {
	Args, Env []string
	// EngineKey travels here, and not in the environment or a file, where it could be read.
	EngineKey []byte
	// Plan is the provider's, for an update.
	Plan []plannedAction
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

type reply struct {
	Stdout string
	Code   int
}
