package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	walkthroughPath = "../docs/walkthrough.md"
	readmePath      = "../README.md"
	// elision, as an output's first line, stands for the paragraphs that the page leaves out.
	elision = "...\n"
)

var (
	// pageBlock matches a fenced block: its language, its first line and the rest.
	pageBlock     = regexp.MustCompile("(?ms)^```(yaml|diff|console)\n([^\n]*)\n(.*?)^```")
	interruptNote = regexp.MustCompile(`Ctrl-C once it says (\w+)`)
	// eventLine is left out of the page, since Kubernetes records events when it likes.
	eventLine = regexp.MustCompile(`(?m)^ +event: .*\n`)
	// schedulerDetail is what follows the first sentence of the scheduler's message.
	schedulerDetail = regexp.MustCompile(`(nodes are available: [^.]*\.).*`)
	// variableText differs from run to run: the server's port, a time, a user, a duration, a pod's name and the scheduler's message.
	variableText = regexp.MustCompile(`127\.0\.0\.1:\d+|[\d-]+ [\d:]+ UTC|\S+@[^\s,]+|(in|after) \d[\d.ms]*s|pod \S+:|\d+/\d+ nodes .*`)
	padding      = regexp.MustCompile(`(\S) {2,}`)
)

// TestTheWalkthrough follows the page: a yaml block is a file, a diff block edits one, and a console block is a command with
// its standard output. With UPDATE_WALKTHROUGH=1 it rewrites the outputs that are out of date, in the README too.
func TestTheWalkthrough(t *testing.T) {
	t.Parallel()
	page, readme := readPage(t, walkthroughPath), readPage(t, readmePath)
	update := os.Getenv("UPDATE_WALKTHROUGH") != ""
	p := newProject(t, nil)
	previewInReadme := false

	page = pageBlock.ReplaceAllStringFunc(page, func(block string) string {
		parts := pageBlock.FindStringSubmatch(block)
		language, firstLine, body := parts[1], parts[2], parts[3]
		switch language {
		case "yaml":
			p.write(map[string]string{strings.TrimPrefix(firstLine, "# "): body})
			return block
		case "diff":
			p.applyDiff(strings.TrimPrefix(firstLine, "# "), body)
			return block
		}
		previewInReadme = previewInReadme || strings.Contains(readme, block)
		printed := p.runShown(firstLine, body)
		if sameOutput(printed, body) {
			return block
		}
		if !update {
			t.Fatalf("%s prints:\n%s\nThe page shows:\n%s\nTo update it, run this test with UPDATE_WALKTHROUGH=1.", firstLine, printed, body)
		}
		current := "```console\n" + firstLine + "\n" + printed + "```"
		readme = strings.Replace(readme, block, current, 1)
		return current
	})

	equal(t, "the README shows one of the walk-through's commands with its output", previewInReadme, true)
	if update {
		must(t, os.WriteFile(walkthroughPath, []byte(page), 0o644))
		must(t, os.WriteFile(readmePath, []byte(readme), 0o644))
	}
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func (p *project) applyDiff(name, diff string) {
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	content := readPage(p.t, filepath.Join(p.dir, name))
	equal(p.t, "places in "+name+" that the page's diff fits", strings.Count(content, before.String()), 1)
	p.write(map[string]string{name: strings.Replace(content, before.String(), after.String(), 1)})
}

// runShown runs a line such as "$ kdeploy up  # a note", and returns as much of its output as the page shows.
func (p *project) runShown(line, shown string) string {
	command, note, _ := strings.Cut(strings.TrimPrefix(line, "$ "), "#")
	program, args := strings.Fields(command)[0], strings.Fields(command)[1:]
	if program == "kubectl" {
		return p.kubectl(args...) + "\n"
	}
	equal(p.t, "the program in "+line, program, "kdeploy")

	// Status does not wait, so it may see a Deployment whose controller is still catching up.
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(time.Second) {
		run, code := p.start(args...), 0
		if match := interruptNote.FindStringSubmatch(note); match != nil {
			eventually(p.t, line, func() bool { return strings.Contains(run.stderr.String(), match[1]) })
			must(p.t, run.Process.Signal(os.Interrupt))
			code = 130
		}
		printed := shortenLike(run.exits(code).stdout.String(), shown)
		if args[0] != "status" || sameOutput(printed, shown) || time.Now().After(deadline) {
			return printed
		}
	}
}

func shortenLike(output, shown string) string {
	output = schedulerDetail.ReplaceAllString(eventLine.ReplaceAllString(output, ""), "$1")
	if !strings.HasPrefix(shown, elision) {
		return output
	}
	paragraphs := strings.Split(output, "\n\n")
	omitted := max(0, len(paragraphs)-len(strings.Split(shown, "\n\n")))
	return elision + strings.Join(paragraphs[omitted:], "\n\n")
}

func sameOutput(a, b string) bool {
	normalize := func(text string) string {
		return padding.ReplaceAllString(variableText.ReplaceAllString(text, "*"), "$1 ")
	}
	return normalize(a) == normalize(b)
}
