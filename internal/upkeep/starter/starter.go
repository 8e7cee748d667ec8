// Package starter writes a new config, and overwrites nothing.
package starter

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kdeploy/kdeploy/config"
)

const starterConfig = `# yaml-language-server: $schema=./cluster.schema.json
apiVersion: kdeploy/v1

# The deployment's identity in the cluster. Another name is another deployment.
name: %q

# Without this, kdeploy deploys to the current kubeconfig context.
# cluster:
#   context: prod

# Override one with: kdeploy up --var greeting=hi
vars:
  greeting: hello

# Each source has files, a kustomize folder or a chart.
sources:
  - name: hello
    namespace: hello # created if it is missing
    files: manifests/hello.yaml
    substitute: true # expands variables in the files

  # - name: app
  #   kustomize: overlays/prod
  #   needs: [hello] # starts once hello is ready

  # - name: database
  #   namespace: database
  #   chart: ./charts/database # or oci://host/path, or a name together with repo
  #   values:
  #     replicas: 2
`

const starterManifest = `apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
data:
  greeting: "${{ vars.greeting }}"
`

// Write writes the starter config to configPath, and its other files beside it.
func Write(configPath string) (paths []string, _ error) {
	schema, err := config.Schema()
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(configPath)
	name, err := DeploymentName(dir)
	if err != nil {
		return nil, err
	}
	return CreateAll([]File{
		{configPath, fmt.Appendf(nil, starterConfig, name)},
		{filepath.Join(dir, "manifests", "hello.yaml"), []byte(starterManifest)},
		{filepath.Join(dir, "cluster.schema.json"), schema},
	})
}

// DeploymentName makes a DNS label of a folder's name. With one fixed name,
// two starter configs would be one deployment, and prune each other's objects.
func DeploymentName(dir string) (string, error) {
	const maxLength = 40
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(filepath.Base(absolute)), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxLength)], "-"), "platform"), nil
}

// File is one to create.
type File struct {
	Path    string
	Content []byte
}

// CreateAll writes all of the files or none.
func CreateAll(files []File) (paths []string, err error) {
	for _, file := range files {
		if _, err := os.Lstat(file.Path); err == nil {
			return nil, fmt.Errorf("%s exists, and this command overwrites nothing; move it away or use another folder", file.Path)
		}
	}
	for _, file := range files {
		if err := create(file); err != nil {
			for _, path := range paths {
				err = errors.Join(err, os.Remove(path))
			}
			return nil, err
		}
		paths = append(paths, file.Path)
	}
	return paths, nil
}

func create(file File) error {
	if err := os.MkdirAll(filepath.Dir(file.Path), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(file.Content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Path))
	}
	return nil
}
