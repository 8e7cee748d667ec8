package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
)

// Validate checks a Config that was built in code by the rules of Load, except
// that APIVersion may be empty. It skips disabled sources and changes nothing.
// The error joins all problems.
func (c *Config) Validate() error {
	found := newProblems()
	c.checkIdentity(found)
	var disabled []string
	for _, source := range c.Sources {
		if source.disabled() {
			disabled = append(disabled, source.Name)
		}
	}
	c.checkContent(found, disabled)
	return found.err(c.expandedSecrets().list())
}

// enabledSources yields the enabled sources, with their key paths.
func (c *Config) enabledSources(yield func(keyPath, Source) bool) {
	for i, source := range c.Sources {
		if !source.disabled() && !yield(keyPath("sources").index(i), source) {
			return
		}
	}
}

// checkIdentity checks what LoadIdentity reads.
func (c *Config) checkIdentity(found *problems) {
	if c.APIVersion != "" && c.APIVersion != APIVersion {
		found.add("apiVersion", "%q is not a format that this kdeploy reads; write "+APIVersion, c.APIVersion)
	}
	checkName(found, "name", c.Name)
	if text := c.Cluster.KubeVersion; text != "" {
		if _, err := version.ParseGeneric(text); err != nil {
			found.add("cluster.kubeVersion", "%q is not a Kubernetes version; write one such as 1.34 or 1.34.2", text)
		}
	}
	checkNotBlank(found, "cluster.context", c.Cluster.Context)
	checkNotBlank(found, "cluster.kubeconfig", c.Cluster.Kubeconfig)
	checkBackend(found, c.State.Backend)
	if c.State.History < 0 {
		found.add("state.history", "must not be negative; leave it out for the default")
	}
	checkTimeout(found, "timeout", c.Timeout)
	checkTimeout(found, "settle", c.SourceSettle(Source{}))

	taken := map[string]bool{}
	for path, source := range c.enabledSources {
		found.sourceNames[path] = source.Name
		checkName(found, path.key("name"), source.Name)
		if source.Name != "" && taken[source.Name] {
			found.add(path.key("name"), "duplicate name: an earlier source has it; rename one of them")
		}
		taken[source.Name] = true
	}
}

func (c *Config) checkContent(found *problems, disabled []string) {
	uses := c.checkOutputs(found, disabled)
	if c.CRDs.Shards < 0 {
		found.add("crds.shards", "must not be negative; leave it out for the default")
	}
	checkNotBlank(found, "crds.onLoss", c.CRDs.OnLoss)
	if !slices.Contains([]string{"", "warn", "refuse"}, c.CRDs.OnLoss) {
		found.add("crds.onLoss", "%q is neither warn nor refuse", c.CRDs.OnLoss)
	}
	checkTransforms(found, "transforms", c.Transforms)
	c.checkSecretSources(found)
	if !c.hasEmptyEach && !slices.ContainsFunc(c.Sources, func(s Source) bool { return !s.disabled() }) {
		found.add("sources", `empty: there is no enabled source; add one, or remove the whole deployment with "kdeploy destroy"`)
	}
	for path, source := range c.enabledSources {
		source.check(found, path)
	}
	c.checkReleases(found)
	c.checkNeeds(found, disabled, uses)
}

func checkName(found *problems, path keyPath, name string) {
	if name == "" {
		found.add(path, "missing; give it a name such as my-app")
	} else if len(validation.IsDNS1123Label(name)) > 0 {
		found.add(path, `%q is not a DNS label; use up to 63 lower-case letters, digits and "-", with no "-" at either end`, name)
	}
}

// checkNotBlank rejects a key that is present but empty, as an empty variable leaves it.
// Using the default instead could select another cluster, another state or every object.
func checkNotBlank(found *problems, path keyPath, value string) {
	if _, written := found.positions[path]; written && value == "" {
		found.add(path, "empty; give it a value, or leave it out for the default")
	}
}

func checkTimeout(found *problems, path keyPath, timeout time.Duration) {
	if timeout < 0 {
		found.add(path, "must not be negative; leave it out for the default")
	}
}

// checkBackend quotes nothing, because the URL may hold a password.
func checkBackend(found *problems, backend string) {
	const path = "state.backend"
	scheme, rest, _ := strings.Cut(backend, "://")
	switch {
	case backend == "":
		checkNotBlank(found, path, backend)
	case !slices.Contains([]string{"kubernetes", "file", "s3", "gs", "azblob", "postgres"}, scheme):
		found.add(path, "unknown kind of backend; start it with kubernetes://, file://, s3://, gs://, azblob:// or postgres://")
	case rest == "":
		found.add(path, "the URL names no place; write one such as "+defaultBackend+" or file://./state")
	case scheme != "file":
		if parsed, err := url.Parse(backend); err != nil {
			found.add(path, "not a valid URL; percent-encode special characters in a password")
		} else if scheme == "kubernetes" && len(validation.IsDNS1123Label(parsed.Host)) > 0 {
			found.add(path, "kubernetes:// takes a namespace, as in "+defaultBackend)
		}
	}
}
