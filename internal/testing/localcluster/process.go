package localcluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// janitorScript waits for EOF on its stdin, which comes however this process dies. It then kills the
// programs whose ids it was last given, and removes their folder.
const janitorScript = `while read -r line; do pids=$line; done; kill -KILL $pids; sleep 1; rm -rf "$1"`

// processGroup runs programs that cannot outlive this process.
type processGroup struct {
	dir       string
	env       []string
	janitor   *exec.Cmd
	toJanitor io.Writer

	mu      sync.Mutex
	running map[string]*process
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcessGroup(dir string, env []string) (*processGroup, error) {
	janitor := exec.Command("sh", "-c", janitorScript, "kdeploy-cluster-janitor", dir)
	// A group of its own keeps Ctrl-C, and a kill of the caller's whole group, away from it.
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	toJanitor, err := janitor.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := janitor.Start(); err != nil {
		return nil, err
	}
	return &processGroup{dir: dir, env: env, janitor: janitor, toJanitor: toJanitor, running: map[string]*process{}}, nil
}

// start runs one of the installed tools.
func (g *processGroup) start(name string, args ...string) error {
	path, err := Tool(name)
	if err != nil {
		return err
	}
	return g.startProgram(path, args...)
}

func (g *processGroup) startProgram(path string, args ...string) error {
	name := filepath.Base(path)
	log, err := os.Create(g.logPath(name))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(path, args...)
	cmd.Dir = g.dir
	cmd.Env = g.env
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running[name] = p
	go func() {
		_ = cmd.Wait() // the failure method reports an early exit
		close(p.exited)
		g.mu.Lock()
		defer g.mu.Unlock()
		_ = g.tellJanitor() // the system may reuse this pid for another process now
	}()
	return g.tellJanitor()
}

func (g *processGroup) tellJanitor() error {
	var pids []any
	for _, p := range g.running {
		if !p.hasExited() {
			pids = append(pids, p.cmd.Process.Pid)
		}
	}
	_, err := fmt.Fprintln(g.toJanitor, pids...)
	return err
}

// failure describes a program that has ended by itself, if there is one.
func (g *processGroup) failure() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, p := range g.running {
		if p.hasExited() {
			log, _ := os.ReadFile(g.logPath(name))
			lines := strings.Split(strings.TrimSpace(string(log)), "\n")
			return fmt.Errorf("%s ended with %s:\n%s", name, p.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-10):], "\n"))
		}
	}
	return nil
}

func (g *processGroup) kill(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p, ok := g.running[name]; ok {
		p.kill()
		delete(g.running, name)
	}
}

func (g *processGroup) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.running {
		p.kill()
	}
	clear(g.running)
	_ = g.janitor.Process.Kill()
	_ = g.janitor.Wait()
}

func (g *processGroup) logPath(name string) string { return filepath.Join(g.dir, name+".log") }

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
