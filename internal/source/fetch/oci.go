package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	ociauth "oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

func (f *Fetcher) pullChart(ctx context.Context, location string, p pin, auth httpAuth) (pin, []byte, error) {
	client, err := newClient(auth)
	if err != nil {
		return p, nil, err
	}
	defer client.CloseIdleConnections()
	repo, err := openRepository(location, auth.Auth, client)
	if err != nil {
		return p, nil, err
	}
	reference := repo.Reference.Reference
	if reference == "" {
		if p.Version, err = resolveTag(ctx, repo, p.Version); err != nil {
			return p, nil, registryError(err)
		}
		reference = asTag(p.Version)
	} else if fromIndex := p.Chart != ""; !fromIndex && p.Ref != "" && asTag(p.Ref) != reference && !strings.Contains(reference, ":") {
		return p, nil, errors.New("the URL's tag and `version` differ; keep one of them")
	}
	layer, err := chartLayer(ctx, repo, reference)
	if err != nil {
		return p, nil, registryError(err)
	}
	p.Digest = layer.Digest.String()
	if data, err := f.cache.read(p); err == nil {
		return p, data, nil
	}
	data, err := content.FetchAll(ctx, repo, layer) // checks the digest
	return p, data, registryError(err)
}

// asTag spells a version as Helm does in a tag, which cannot hold a plus.
func asTag(version string) string { return strings.ReplaceAll(version, "+", "_") }

func openRepository(location string, auth config.Auth, client *http.Client) (*remote.Repository, error) {
	repo, err := remote.NewRepository(asTag(strings.TrimPrefix(Redact(location), "oci://")))
	if err != nil {
		return nil, fmt.Errorf("%w; expected oci://host/path/chart", err)
	}
	if address, err := url.Parse(location); err == nil && address.User != nil && !hasCredentials(auth) {
		auth.Username = address.User.Username()
		auth.Password, _ = address.User.Password()
	}
	credential := storedCredential
	if hasCredentials(auth) {
		credential = ociauth.StaticCredential(repo.Reference.Registry, ociauth.Credential{Username: auth.Username, Password: auth.Password})
	}
	repo.PlainHTTP = auth.PlainHTTP
	repo.Client = &ociauth.Client{Client: client, Credential: credential, Cache: ociauth.NewCache(), Header: http.Header{"User-Agent": {userAgent}}}
	return repo, nil
}

// storedCredential reads what helm registry login and docker login have stored. A store
// that cannot be opened is skipped, because public charts must work without a home folder.
func storedCredential(ctx context.Context, host string) (ociauth.Credential, error) {
	if sandbox.From(ctx) != nil {
		return ociauth.EmptyCredential, nil
	}
	var stores []credentials.Store
	helmConfig := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	if store, err := credentials.NewStore(helmConfig, credentials.StoreOptions{}); err == nil {
		stores = append(stores, store)
	}
	if store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		stores = append(stores, store)
	}
	if len(stores) == 0 {
		return ociauth.EmptyCredential, nil
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(stores[0], stores[1:]...))(ctx, host)
}

func resolveTag(ctx context.Context, repo *remote.Repository, wanted string) (string, error) {
	if isSemver(wanted) {
		return wanted, nil // an exact version, not a range
	}
	versions, err := listTags(ctx, repo)
	if err != nil {
		return "", err
	}
	// A tag such as 20240101 or 1.2 counts only if it is named, or if no full version matches.
	strict := slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return version != wanted && !isSemver(version) })
	if version, err := chooseVersion(strict, wanted); err == nil {
		return version, nil
	}
	return chooseVersion(versions, wanted)
}

func listTags(ctx context.Context, repo *remote.Repository) (versions []string, err error) {
	err = repo.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		return nil
	})
	return versions, err
}

var errNotAChart = errors.New("this is not a Helm chart; is it a container image?")

// chartLayer finds the chart in a manifest, or in the first manifest of an image index that has one.
func chartLayer(ctx context.Context, repo *remote.Repository, reference string) (ocispec.Descriptor, error) {
	var image struct {
		Layers    []ocispec.Descriptor `json:"layers"`
		Manifests []ocispec.Descriptor `json:"manifests"`
	}
	_, data, err := oras.FetchBytes(ctx, repo, reference, oras.DefaultFetchBytesOptions)
	if err == nil {
		err = json.Unmarshal(data, &image)
	}
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	for _, listed := range image.Manifests {
		if layer, err := chartLayer(ctx, repo, listed.Digest.String()); !errors.Is(err, errNotAChart) {
			return layer, err
		}
	}
	i := slices.IndexFunc(image.Layers, func(layer ocispec.Descriptor) bool {
		return layer.MediaType == "application/vnd.cncf.helm.chart.content.v1.tar+gzip" || layer.MediaType == "application/tar+gzip"
	})
	if i < 0 {
		return ocispec.Descriptor{}, errNotAChart
	}
	return image.Layers[i], limited.Input.Check(image.Layers[i].Size)
}

func registryError(err error) error {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return statusError(response.StatusCode)
	}
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return statusError(http.StatusNotFound)
	case errors.Is(err, ociauth.ErrBasicCredentialNotFound):
		return statusError(http.StatusUnauthorized)
	case errors.Is(err, http.ErrSchemeMismatch):
		return errors.New("the registry does not use TLS; set `auth: {plainHTTP: true}`")
	}
	return withTLSAdvice(withoutURL(err))
}
