package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/version"
	"gocloud.dev/secrets"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/provider"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const roleVariable = "KDEPLOY_CHILD"

// child is the engine's process.
type child struct {
	commands chan *command

	mu sync.Mutex
	// writes are those that the provider is waiting for.
	writes map[object.ID]chan written
}

// Reexec runs the Pulumi CLI and exits, if this process was started as an engine. Otherwise it returns.
func Reexec() {
	if os.Getenv(roleVariable) == "" {
		return
	}
	keeper := &engineKeeper{}
	secrets.DefaultURLMux().RegisterKeeper(strings.TrimSuffix(state.EngineSecretsProvider, "://"), keeper)
	version.Version = "v" + sdk.Version.String()
	c := &child{commands: make(chan *command, 1), writes: map[object.ID]chan written{}}
	go c.receive()
	for cmd := range c.commands {
		keeper.key = cmd.EngineKey
		if cmd.UserDir != "" {
			os.Exit(runCLI(cmd, os.Stdout))
		}
		encoded, _ := json.Marshal(c.run(cmd)) // a string and a number always encode
		fmt.Printf("\n%s%s\n", replyMarker, encoded)
	}
}

// CheckRole fails in a process that was started as the engine and went on as its program.
func CheckRole() error {
	if os.Getenv(roleVariable) != "" {
		return errors.New("this program must call stacks.Reexec at the start of main")
	}
	return nil
}

// receive ends the process, and removes its folder, as soon as the parent is gone.
func (c *child) receive() {
	folder, _ := os.Getwd()
	for pipe := json.NewDecoder(os.NewFile(messagesFD, "messages")); ; {
		var m message
		if pipe.Decode(&m) != nil {
			break
		}
		if m.Command != nil {
			c.commands <- m.Command
			continue
		}
		c.mu.Lock()
		c.writes[m.Written.ID] <- *m.Written
		delete(c.writes, m.Written.ID)
		c.mu.Unlock()
	}
	if strings.HasPrefix(filepath.Base(folder), folderPrefix) {
		_ = os.RemoveAll(folder) // a later run sweeps up what is left
	}
	os.Exit(1)
}

func (c *child) run(cmd *command) reply {
	if cmd.Args[0] == "up" {
		plan := provider.Plan{Actions: map[object.ID]report.Action{}, Apply: c.write}
		for _, planned := range cmd.Plan {
			plan.Actions[planned.ID] = planned.Action
		}
		server, err := provider.Serve(plan)
		if err != nil {
			fmt.Println("error:", err)
			return reply{Code: 1}
		}
		defer server.Stop()
		// The provider is here, so the plugins that the checkpoint names must not be downloaded.
		cmd.Args, cmd.Env = append(cmd.Args, "--skip-plugin-pre-install"), append(cmd.Env, server.Env())
	}
	var stdout strings.Builder
	code := runCLI(cmd, &stdout)
	return reply{stdout.String(), code}
}

// write has the parent, which holds the credentials and the planned bodies, write an object.
func (c *child) write(ctx context.Context, id object.ID) error {
	encoded, err := json.Marshal(id)
	if err != nil {
		return err
	}
	done := make(chan written, 1)
	c.mu.Lock()
	_, repeated := c.writes[id]
	if !repeated {
		c.writes[id] = done
	}
	c.mu.Unlock()
	if repeated {
		return fmt.Errorf("%s is being written already", id)
	}
	fmt.Printf("\n%s%s\n", writeMarker, encoded)
	select {
	case outcome := <-done:
		if outcome.Failed {
			return errors.New("it was not applied")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
