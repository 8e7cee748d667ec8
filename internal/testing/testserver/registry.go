package testserver

import (
	"encoding/json"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// Registry is an OCI registry without TLS: a source needs auth.plainHTTP.
type Registry struct {
	*Server
	login Login
}

// NewRegistry starts an empty registry.
func NewRegistry(t testing.TB, login Login) *Registry {
	return &Registry{serve(t, login, registry.New(registry.Logger(log.New(io.Discard, "", 0)))), login}
}

// PushChart does what helm push does with the chart in a folder, and returns
// oci://HOST/charts/NAME.
func (r *Registry) PushChart(t testing.TB, dir string) string {
	t.Helper()
	metadata, archive := PackageChart(t, dir)
	repo := r.Repository(t, metadata.Name)

	configJSON, err := json.Marshal(metadata)
	must(t, err)
	config, err := oras.PushBytes(t.Context(), repo, "application/vnd.cncf.helm.config.v1+json", configJSON)
	must(t, err)
	layer, err := oras.PushBytes(t.Context(), repo, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
	must(t, err)
	image, err := oras.PackManifest(t.Context(), repo, oras.PackManifestVersion1_0, "", oras.PackManifestOptions{
		ConfigDescriptor: &config, Layers: []ocispec.Descriptor{layer},
	})
	must(t, err)
	must(t, repo.Tag(t.Context(), image, strings.ReplaceAll(metadata.Version, "+", "_")))
	return "oci://" + repo.Reference.String()
}

// Repository returns a client for a chart's repository, to push what helm push would not.
func (r *Registry) Repository(t testing.TB, chart string) *remote.Repository {
	t.Helper()
	repo, err := remote.NewRepository(r.Host + "/charts/" + chart)
	must(t, err)
	repo.PlainHTTP = true
	repo.Client = &auth.Client{Credential: auth.StaticCredential(r.Host, auth.Credential{Username: r.login.Username, Password: r.login.Password})}
	return repo
}
