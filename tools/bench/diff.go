package main

import (
	"context"
	"os"
	"path/filepath"
)

// vendored is the folder, in a lab, of a copy of the corpus's platform. A diff reads nothing outside its repository.
const vendored = "./vendor"

// inRepository commits each trial's inputs, and then changes one value.
func inRepository(s scenario, corpus string) scenario {
	for i := range s.trials {
		prepare := s.trials[i].tool
		s.trials[i].tool = func(ctx context.Context, l *lab, t trial) (func(step) error, error) {
			run, err := prepare(ctx, l, t)
			if err == nil {
				err = commitInputs(ctx, l, corpus)
			}
			if err == nil {
				err = t.work.change(l.dir)
			}
			return run, err
		}
	}
	return s
}

func commitInputs(ctx context.Context, l *lab, corpus string) error {
	for _, name := range []string{"argo-cd", "cert-manager", "redis"} {
		if err := os.CopyFS(filepath.Join(l.dir, vendored, name), os.DirFS(filepath.Join(corpus, name))); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "--message=Base"}} {
		if _, err := l.run(l.command(ctx, "git", args...)); err != nil {
			return err
		}
	}
	return nil
}

// renderTwice is what a script needs before it can compare two commits. It leaves out their checkout and the comparison.
func renderTwice(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	charts, kustomization := []string{"helmfile", "template", "--skip-deps"}, []string{"kustomize", "build", t.work.kustomization}
	return func(step) error { return l.runTools(ctx, charts, kustomization, charts, kustomization) }, nil
}
