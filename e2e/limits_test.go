package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "huge": ""})
	p.sources("{name: app, files: a.yaml}")
	must(t, os.Truncate(filepath.Join(p.dir, "huge"), 3<<30))
	p.start("up", "--plan", "huge").exits(1).says("huge: larger than the limit of 256 MiB")
	p.start("up", "--kubeconfig", "huge").exits(1).says("huge: larger than the limit of 256 MiB")
	must(t, os.Rename(filepath.Join(p.dir, "huge"), filepath.Join(p.dir, "cluster.lock")))
	p.start("up").exits(1).says("cluster.lock: larger than the limit of 256 MiB")
}
