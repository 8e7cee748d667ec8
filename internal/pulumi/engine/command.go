package engine

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3"
)

// command is the Automation API's way to the embedded CLI. Stack.Up asks for
// five processes; only the update itself gets one.
type command struct {
	folder *Folder
	log    func(string)
	// complaint is the first error that the engine printed.
	complaint, lastLine string
}

func (*command) Version() semver.Version { return sdk.Version }

func (c *command) Run(ctx context.Context, _ string, _ io.Reader, _, _ []io.Writer, env []string, args ...string) (stdout, stderr string, code int, err error) {
	switch {
	case slices.Contains(args[:2], "output"):
		return "{}", "", 0, nil
	case slices.Contains(args[:2], "history"):
		return "[]", "", 0, nil
	case slices.Contains(args[:2], "select"):
		return "", "", 0, nil
	}
	reader, writer := io.Pipe()
	read := make(chan struct{})
	go func() {
		defer close(read)
		c.follow(reader)
	}()
	code, err = c.folder.run(ctx, append(args, "--non-interactive", "--color=never"), func(cmd *exec.Cmd) {
		cmd.Env = append(append(cmd.Env, env...), "PULUMI_SKIP_CHECKPOINTS=true", "GOGC=400")
		cmd.Stdout, cmd.Stderr = writer, writer
		// Ctrl-C reaches only kdeploy, which decides how to stop.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	})
	_ = writer.Close()
	<-read
	return "", "", code, err
}

func (c *command) follow(output io.Reader) {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if line = strings.TrimSpace(line); line != "" {
			c.log(line)
			c.lastLine = line
		}
		for _, marker := range []string{"error: ", "panic: "} {
			if _, text, found := strings.Cut(line, marker); found {
				c.complaint = cmp.Or(c.complaint, text)
			}
		}
		if err != nil {
			return
		}
	}
}

func (c *command) failure(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return cmp.Or(c.complaint, c.lastLine, first)
}

// Streams are a process's standard streams.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Pulumi runs the embedded CLI in the folder, and returns its exit code.
func (f *Folder) Pulumi(ctx context.Context, args []string, streams Streams) (int, error) {
	code, err := f.run(ctx, args, func(cmd *exec.Cmd) {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
		if user, err := os.Getwd(); err == nil {
			cmd.Env = append(cmd.Env, userDirVariable+"="+user)
		}
		for _, name := range []string{"PATH", "TERM", "EDITOR", "NO_COLOR"} {
			if value, set := os.LookupEnv(name); set {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
	})
	if code > 0 && ctx.Err() == nil {
		return code, nil
	}
	return code, cmp.Or(ctx.Err(), err)
}

// run starts this binary as the CLI. The child gets none of the user's environment,
// so neither their credentials nor their Pulumi and Helm settings.
func (f *Folder) run(ctx context.Context, args []string, shape func(*exec.Cmd)) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return -1, err
	}
	childEnd, lifeline, err := os.Pipe()
	if err != nil {
		return -1, err
	}
	defer lifeline.Close()
	defer childEnd.Close()

	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.ExtraFiles = f.dir, []*os.File{childEnd}
	cmd.Env = []string{
		roleVariable + "=" + engineRole,
		"HOME=" + f.dir, "TMPDIR=" + f.dir, "USER=kdeploy", "CI=true",
		"PULUMI_HOME=" + filepath.Join(f.dir, "home"),
		"PULUMI_BACKEND_URL=file://" + filepath.Join(f.dir, "state") + "?no_tmp_dir=true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS=true",
	}
	shape(cmd)
	err = cmd.Run()
	return cmd.ProcessState.ExitCode(), err
}
