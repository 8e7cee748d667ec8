package localcluster

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const pauseImage = "localhost/pause:1"

// Image is a container image made of local files, since a real node can reach no registry. Every image has
// busybox's commands in /bin, a writable /tmp, and its own name in $IMAGE.
type Image struct {
	// Name includes the registry and the tag.
	Name       string
	Entrypoint []string
	// Files maps an absolute path in the image to the local file that is copied there.
	Files map[string]string
}

// LoadImage builds an image and puts it on the real node.
func (c *Cluster) LoadImage(ctx context.Context, image Image) error {
	archive, err := image.archive(ctx)
	if err != nil {
		return fmt.Errorf("build image %s: %w", image.Name, err)
	}
	cmd := exec.CommandContext(ctx, "ctr", "--address="+containerdSocket, "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = bytes.NewReader(archive)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("import image %s: %w: %s", image.Name, err, output)
	}
	return nil
}

// archive returns the image in the format of `docker save`.
func (i Image) archive(ctx context.Context) ([]byte, error) {
	layer, err := i.layer(ctx)
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(ocispec.Image{
		Platform: ocispec.Platform{OS: "linux", Architecture: runtime.GOARCH},
		Config:   ocispec.ImageConfig{Entrypoint: i.Entrypoint, Env: []string{"PATH=/usr/bin:/bin", "IMAGE=" + i.Name}},
		RootFS:   ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{digest.FromBytes(layer)}},
	})
	if err != nil {
		return nil, err
	}
	manifest := fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "config.json", "Layers": ["layer.tar"]}]`, i.Name)
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err = errors.Join(addFile(writer, "manifest.json", manifest), addFile(writer, "config.json", config), addFile(writer, "layer.tar", layer), writer.Close())
	return archive.Bytes(), err
}

func (i Image) layer(ctx context.Context) ([]byte, error) {
	busybox, err := staticBusybox()
	if err != nil {
		return nil, err
	}
	commands, err := exec.CommandContext(ctx, busybox, "--list").Output()
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	writer := tar.NewWriter(&layer)
	errs := []error{
		writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp", Mode: 0o1777}),
		copyFile(writer, "/bin/busybox", busybox),
	}
	for command := range strings.FieldsSeq(string(commands)) {
		if command != "busybox" {
			errs = append(errs, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + command, Linkname: "busybox"}))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(i.Files)) {
		errs = append(errs, copyFile(writer, path, i.Files[path]))
	}
	errs = append(errs, writer.Close())
	return layer.Bytes(), errors.Join(errs...)
}

func copyFile(archive *tar.Writer, path, local string) error {
	content, err := os.ReadFile(local)
	if err != nil {
		return err
	}
	return addFile(archive, strings.TrimPrefix(path, "/"), content)
}

// addFile lets every user read and run the file, since a pod chooses its own user.
func addFile(archive *tar.Writer, name string, content []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

func staticBusybox() (string, error) {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return "", errors.New("busybox is not on PATH")
	}
	binary, err := elf.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("%s is not a static binary", path)
	}
	return path, nil
}
