package fetch

import (
	"encoding/json"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

var plainHTTP = config.Auth{PlainHTTP: true}

func TestATagThatIsNoFullVersionIsTheLastChoice(t *testing.T) {
	p, registry := newProject(t), testserver.NewRegistry(t, open)
	url := registry.PushChart(t, webChart(t, "20240101", "first"))
	p.ok(p.chartIs(p.run(Options{}), ChartRef{Name: url}, plainHTTP, "20240101"))
	for _, version := range []string{"1.2.3", "v1.1.0", "1.9"} {
		registry.PushChart(t, webChart(t, version, "first"))
	}
	for wanted, version := range map[string]string{"": "1.2.3", ">=1": "1.2.3", "~1.1": "v1.1.0", "20240101": "20240101", "1.9": "1.9"} {
		p.ok(p.chartIs(p.run(Options{}), ChartRef{Name: url, Version: wanted}, plainHTTP, version))
	}
}

func TestAChartIsFoundInAnImageIndex(t *testing.T) {
	p, registry := newProject(t), testserver.NewRegistry(t, open)
	url, repo := registry.PushChart(t, webChart(t, "1.0.0", "first")), registry.Repository(t, "web")
	chart, err := repo.Resolve(t.Context(), "1.0.0")
	p.ok(err)
	image, err := oras.PackManifest(t.Context(), repo, oras.PackManifestVersion1_0, ocispec.MediaTypeImageConfig, oras.PackManifestOptions{})
	p.ok(err)
	pushIndex := func(tag string, manifests ...ocispec.Descriptor) ocispec.Descriptor {
		data, err := json.Marshal(map[string]any{"schemaVersion": 2, "mediaType": ocispec.MediaTypeImageIndex, "manifests": manifests})
		p.ok(err)
		index, err := oras.TagBytes(t.Context(), repo, ocispec.MediaTypeImageIndex, data, tag)
		p.ok(err)
		return index
	}
	pushIndex("nested", pushIndex("both", image, chart))
	pushIndex("image", image)
	p.ok(p.chartIs(p.run(Options{}), ChartRef{Name: url + ":both"}, plainHTTP, "1.0.0"))
	p.ok(p.chartIs(p.run(Options{}), ChartRef{Name: url + ":nested"}, plainHTTP, "1.0.0"))
	p.fails(p.chartIs(p.run(Options{}), ChartRef{Name: url + ":image"}, plainHTTP, ""), "not a Helm chart")
}
