package plugin

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
)

// projectDir holds Pulumi.yaml. Pulumi does not tell a plugin where that is, and starts it in the program's folder.
// That is usually below the project's, but `main` can lead anywhere. So the folder that Pulumi itself runs in comes first:
// Linux shows it, and elsewhere the shell has left it in PWD.
func projectDir() (string, error) {
	program, err := os.Getwd()
	if err != nil {
		return "", err
	}
	ofPulumi, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", os.Getppid())) // empty where there is no /proc
	for _, start := range []string{ofPulumi, os.Getenv("PWD")} {
		if file := projectFileAbove(start); file != "" && hasProgramIn(file, program) {
			return filepath.Dir(file), nil
		}
	}
	if file := projectFileAbove(program); file != "" {
		return filepath.Dir(file), nil
	}
	return program, nil
}

// projectFileAbove returns "" if there is none.
func projectFileAbove(dir string) string {
	if dir == "" {
		return ""
	}
	file, _ := workspace.DetectProjectPathFrom(dir)
	return file
}

// hasProgramIn reports whether a project's relative `main` leads to a folder. An absolute one does not count: the
// Automation API writes it into a temporary project, for an inline program.
func hasProgramIn(projectFile, dir string) bool {
	project, err := workspace.LoadProject(projectFile)
	if err != nil || project.Main == "" || filepath.IsAbs(project.Main) {
		return false
	}
	main := filepath.Join(filepath.Dir(projectFile), project.Main)
	if info, err := os.Stat(main); err == nil && !info.IsDir() {
		main = filepath.Dir(main)
	}
	theirs, theirErr := os.Stat(main)
	ours, ourErr := os.Stat(dir)
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}
