package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
)

const starterConfig = `# yaml-language-server: $schema=./cluster.schema.json
apiVersion: kdeploy/v1

# The deployment's identity in the cluster. Another name is another deployment.
name: %q

# Without this, kdeploy deploys to the current kubeconfig context.
# cluster:
#   context: prod

# Stop if a new version of a CRD would drop data that is stored.
crds:
  onLoss: refuse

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

func newInit(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter config",
		Long: `Write a small cluster.yaml that works as it is, the manifest that it deploys,
and cluster.schema.json, with which editors complete and check the config. The
deployment is named after the folder. If one of the files exists, init writes
nothing.`,
		Example: `  kdeploy init
  kdeploy init -c platform/cluster.yaml`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if len(c.configs) > 1 {
				return errors.New("init writes one config; name one file with -c")
			}
			files, err := starterFiles(c.configs[0])
			if err != nil {
				return err
			}
			paths, err := createAll(files)
			if err != nil {
				return err
			}
			next := "Next: kdeploy preview, then kdeploy up"
			if c.configs[0] != defaultConfig {
				next += ", each with the same -c"
			}
			return c.printResult(writtenFiles{paths}, "Wrote "+strings.Join(paths, ", ")+".\n"+next+".")
		},
	}
}

type newFile struct {
	path    string
	content []byte
}

func starterFiles(configPath string) ([]newFile, error) {
	schema, err := config.Schema()
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(configPath)
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return []newFile{
		{configPath, fmt.Appendf(nil, starterConfig, deploymentName(filepath.Base(absolute)))},
		{filepath.Join(dir, "manifests", "hello.yaml"), []byte(starterManifest)},
		{filepath.Join(dir, "cluster.schema.json"), schema},
	}, nil
}

// deploymentName makes a DNS label of a folder's name. With one fixed name,
// two starter configs would be one deployment, and prune each other's objects.
func deploymentName(folder string) string {
	const maxLength = 40
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(folder), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxLength)], "-"), "platform")
}

// createAll writes all of the files or none.
func createAll(files []newFile) (paths []string, err error) {
	for _, file := range files {
		if _, err := os.Lstat(file.path); err == nil {
			return nil, fmt.Errorf("%s exists, and this command overwrites nothing; move it away or use another folder", file.path)
		}
	}
	for _, file := range files {
		if err := create(file); err != nil {
			for _, path := range paths {
				err = errors.Join(err, os.Remove(path))
			}
			return nil, err
		}
		paths = append(paths, file.path)
	}
	return paths, nil
}

func create(file newFile) error {
	if err := os.MkdirAll(filepath.Dir(file.path), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.Write(file.content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(file.path))
	}
	return nil
}
