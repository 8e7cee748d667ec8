// Package programs holds the inline Pulumi programs that kdeploy's stacks run, Source and CRDShard.
// NewDeployment is for your own Pulumi program.
package programs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	helm "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/helm/v4"
	kustomize "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/kustomize/v2"
	yaml "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/yaml/v2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
)

// Object is one of a source's objects, rendered and transformed.
type Object struct {
	// Manifest must have its namespace, unless its kind is cluster-wide.
	Manifest *unstructured.Unstructured
	// Secret makes everything but the kind, name and namespace a Pulumi secret.
	// Secrets, and all objects of a chart, are treated so without it.
	Secret bool
	// Keep sets Pulumi's retainOnDelete.
	Keep bool
}

// Source registers a source's objects under a ConfigFile, a Directory or a Chart v4, whichever fits the source.
// The component reads them from files that the program writes into dir, which must be empty or not exist.
// Nothing secret is written there: a resource transform adds it.
func Source(source config.Source, objects []Object, dir string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		documents, edits, err := split(source, objects)
		if err != nil {
			return err
		}
		var opts []pulumi.ResourceOption
		if len(edits) > 0 { // a transform costs a call for every object of the component
			opts = append(opts, pulumi.Transforms([]pulumi.ResourceTransform{edits.transform}))
		}
		stream := bytes.Join(documents, []byte("\n---\n"))
		files := map[string][]byte{"objects.yaml": stream}
		switch source.Kind() {
		case config.ChartSource:
			files["Chart.yaml"] = []byte("{apiVersion: v2, name: rendered, version: 1.0.0}")
			// As a file, and not as a template, the text is not rendered a second time.
			files["templates/objects.yaml"] = []byte(`{{ .Files.Get "objects.yaml" }}`)
			if err = writeFiles(dir, files); err == nil {
				// The release has a fixed name, because a source's can be longer than Helm allows.
				_, err = helm.NewChart(ctx, source.Name, &helm.ChartArgs{Chart: pulumi.String(dir), Name: pulumi.String("kdeploy")}, opts...)
			}
		case config.KustomizeSource:
			files["kustomization.yaml"] = []byte("resources: [objects.yaml]")
			if err = writeFiles(dir, files); err == nil {
				_, err = kustomize.NewDirectory(ctx, source.Name, &kustomize.DirectoryArgs{Directory: pulumi.String(dir)}, opts...)
			}
		default:
			// The component reads a stream of JSON several times faster than YAML.
			if err = writeFiles(dir, map[string][]byte{"objects.json": bytes.Join(documents, []byte("\n"))}); err == nil {
				_, err = yaml.NewConfigFile(ctx, source.Name, &yaml.ConfigFileArgs{File: pulumi.String(filepath.Join(dir, "objects.json"))}, opts...)
			}
		}
		return err
	}
}

// split returns a JSON document for each object, and what the resource transform has to add to them.
func split(source config.Source, objects []Object) (documents [][]byte, all edits, err error) {
	all = edits{}
	for _, o := range objects {
		id := object.IDOf(o.Manifest)
		document, err := json.Marshal(o.Manifest.Object)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", id, err)
		}
		// A password that a chart generates cannot be recognised, so it could be in any of its objects.
		e := edit{secret: o.Secret || id.IsSecret() || source.Kind() == config.ChartSource, keep: o.Keep}
		if e.secret || misreadByComponents(o.Manifest, document) {
			e.body = o.Manifest.Object
			if document, err = json.Marshal(identityOf(o.Manifest)); err != nil {
				return nil, nil, fmt.Errorf("%s: %w", id, err)
			}
		}
		if e.body != nil || e.keep {
			all[id] = e
		}
		documents = append(documents, document)
	}
	return documents, all, nil
}

func identityOf(u *unstructured.Unstructured) map[string]any {
	identity := &unstructured.Unstructured{}
	identity.SetGroupVersionKind(u.GroupVersionKind())
	identity.SetNamespace(u.GetNamespace())
	identity.SetName(u.GetName())
	return identity.Object
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
