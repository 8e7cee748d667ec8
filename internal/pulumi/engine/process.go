package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// process is this binary again, started as the Pulumi CLI in a folder.
type process struct {
	*exec.Cmd
	messages *os.File
}

// start gives the child none of the user's environment, so neither their credentials nor their Pulumi settings.
func (f *Folder) start(ctx context.Context, shape func(*exec.Cmd)) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childEnd, messages, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	cmd := exec.CommandContext(ctx, self)
	cmd.Dir, cmd.ExtraFiles = f.dir, []*os.File{childEnd}
	cmd.Env = []string{
		roleVariable + "=engine",
		"HOME=" + f.dir, "TMPDIR=" + f.dir, "USER=kdeploy", "CI=true",
		"PULUMI_HOME=" + filepath.Join(f.dir, "home"),
		"PULUMI_BACKEND_URL=" + f.Backend() + "?no_tmp_dir=true&metadata=skip",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS=true",
	}
	shape(cmd)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, messages.Close())
	}
	return &process{cmd, messages}, nil
}

// send is safe for concurrent use, since each message is one write.
func (p *process) send(m message) error { return json.NewEncoder(p.messages).Encode(m) }

func (p *process) wait() error {
	defer p.messages.Close()
	return p.Wait()
}

// Streams are a process's standard streams.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Pulumi runs a command of the user's with the embedded CLI in the folder, and returns its exit code.
func (f *Folder) Pulumi(ctx context.Context, args []string, engineKey []byte, streams Streams) (int, error) {
	userDir, err := os.Getwd()
	if err != nil {
		return -1, err
	}
	child, err := f.start(ctx, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
		for _, name := range []string{"PATH", "TERM", "EDITOR", "NO_COLOR"} {
			if value, set := os.LookupEnv(name); set {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
	})
	if err != nil {
		return -1, err
	}
	err = errors.Join(child.send(message{Command: &command{Args: args, UserDir: userDir}, EngineKey: engineKey}), child.wait())
	if code := child.ProcessState.ExitCode(); code > 0 && ctx.Err() == nil {
		return code, nil
	}
	return child.ProcessState.ExitCode(), cmp.Or(ctx.Err(), err)
}
