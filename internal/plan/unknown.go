package plan

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/kdeploy/kdeploy/internal/kube"
)

var undeclaredField = regexp.MustCompile(`\.(\S+): field not declared in schema`)

// checkUnknownFields asks the server about the fields that validation does not know. The server looks at its schema
// first, so this works where the namespace is missing too. Any other failure is left to the step's own dry run.
func (p *Planner) checkUnknownFields(ctx context.Context, step *Step) error {
	if !step.Object.HasUnknownFields || step.Entry.ManifestDigest == step.digest {
		return nil
	}
	_, err := p.Client.Apply(ctx, step.manifest, kube.ApplyOptions{DryRun: true, Force: true, Reply: kube.Metadata})
	if !kube.IsSchemaMismatch(err) {
		return nil
	}
	var paths []string
	for _, match := range undeclaredField.FindAllStringSubmatch(err.Error(), -1) {
		paths = append(paths, match[1])
	}
	if len(paths) == 0 {
		return err
	}
	return fmt.Errorf("%s in %s: unknown field: the cluster's Kubernetes %s does not have it; correct or remove it",
		strings.Join(paths, ", "), step.Object.Origin, p.Client.Version.GitVersion)
}
