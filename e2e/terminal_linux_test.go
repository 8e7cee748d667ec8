package e2e

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"unsafe"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// startOnTerminal starts kdeploy with a pseudo-terminal as its standard input and error, on which typed has been entered.
func (p *project) startOnTerminal(typed string, args ...string) *process {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(p.t, err)
	p.t.Cleanup(func() { _ = keyboard.Close() })
	var locked, number uint32
	for request, value := range map[uintptr]*uint32{syscall.TIOCSPTLCK: &locked, syscall.TIOCGPTN: &number} {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, keyboard.Fd(), request, uintptr(unsafe.Pointer(value))); errno != 0 {
			p.t.Fatal(errno)
		}
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(p.t, err)
	defer func() { _ = terminal.Close() }()

	run := &process{Cmd: p.command(binary, args...), t: p.t}
	run.Stdin, run.Stdout, run.Stderr = terminal, &run.stdout, terminal
	must(p.t, run.Start())
	go func() { _, _ = io.Copy(&run.stderr, keyboard) }()
	_, err = keyboard.WriteString(typed)
	must(p.t, err)
	return run
}

func TestNoToADeferredSourcesQuestionStartsNoUndo(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"sealed.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: sealed}, immutable: true, data: {level: '${{ outputs.db.level }}'}}",
	})
	p.sources("{name: db, files: settings.yaml, outputs: {level: {kind: ConfigMap, name: settings, path: data.level}}}",
		"{name: app, files: sealed.yaml, substitute: true}")
	p.setLevel("first")
	p.expect(report.Summary{Create: 2}, "up")

	p.setLevel("second")
	run := p.startOnTerminal("n\n", "up", "--rollback-on-failure", "--json").exits(1).says("not confirmed")
	equal(t, "an undo has started", run.report().Rollback != nil, false)
	equal(t, "the level of the first source", p.level(), "second")
	equal(t, "the level of the deferred source", p.kubectl("get", "configmap/sealed", "-o", "jsonpath={.data.level}"), "first")
}
