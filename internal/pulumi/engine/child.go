package engine

import (
	"cmp"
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
	"github.com/kdeploy/kdeploy/internal/state"
)

const roleVariable = "KDEPLOY_CHILD"

// child is the engine's process.
type child struct {
	requests chan message

	mu sync.Mutex
	// writes are those that the provider is waiting for.
	writes map[object.ID]chan written
}

// Reexec runs the Pulumi CLI and exits, if this process was started as an engine. Otherwise it returns.
func Reexec() {
	if os.Getenv(roleVariable) == "" {
		return
	}
	version.Version = "v" + sdk.Version.String()
	if os.Getenv(roleVariable) == projectRole {
		os.Exit(runProjectCLI(os.Args[1:]))
	}
	keeper := &engineKeeper{}
	secrets.DefaultURLMux().RegisterKeeper(strings.TrimSuffix(state.EngineSecretsProvider, "://"), keeper)
	if err := cmp.Or(keepServersPrivate(), lightenCalls()); err != nil {
		fmt.Println("error:", err)
		os.Exit(1)
	}
	c := &child{requests: make(chan message, 1), writes: map[object.ID]chan written{}}
	go c.receive()
	for request := range c.requests {
		keeper.key = request.EngineKey
		if request.Command != nil {
			os.Exit(runCLI(*request.Command, os.Stdout))
		}
		var failure string
		if err := c.up(context.Background(), request.Up); err != nil {
			failure, _, _ = strings.Cut(err.Error(), "\n") // the Automation API's errors hold whole logs
		}
		fmt.Printf("\n%s%s\n", endMarker, failure)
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
		if m.Written == nil {
			c.requests <- m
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
