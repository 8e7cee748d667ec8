package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kdeploy/kdeploy/internal/object/predicate"
)

// maxReleaseLength is Helm's limit.
const maxReleaseLength = 53

func (s Source) check(found *problems, path keyPath) {
	if s.Namespace != "" {
		checkName(found, path.key("namespace"), s.Namespace)
	}
	s.checkKind(found, path)
	for i, file := range s.Files {
		checkLocation(found, path.key("files").index(i), file)
	}
	for i, file := range s.ValuesFiles {
		ParseValuesFile(file).check(found, path.key("valuesFiles").index(i))
	}
	if s.Chart != "" {
		s.checkChart(found, path)
	}
	s.checkStack(found, path)
	s.checkHandover(found, path.key("handover"))
	checkLabels(found, path.key("labels"), s.Labels)
	for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
		s.Outputs[name].check(found, path.key("outputs").key(name), name)
	}
	if s.Wait != nil {
		s.Wait.check(found, path.key("wait"))
	}
	checkTimeout(found, path.key("timeout"), s.Timeout)
	if s.Settle != nil {
		checkTimeout(found, path.key("settle"), *s.Settle)
	}
	checkTransforms(found, path.key("transforms"), s.Transforms)
}

// keysSet returns those of keys that are set in the struct, including any that failed to decode.
func keysSet(found *problems, path keyPath, fields any, keys ...string) []string {
	v := reflect.ValueOf(fields)
	set := map[string]bool{}
	for i := range v.NumField() {
		if value := v.Field(i); !value.IsZero() { // reading a tag is slow, and most fields are zero
			key := keyOf(v.Type().Field(i))
			set[key] = slices.Contains(keys, key) && value.Len() > 0
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !set[key] && !found.unreadable[path.key(key)] })
}

func (s Source) checkKind(found *problems, path keyPath) {
	kinds := keysSet(found, path, s, "files", "kustomize", "chart", "pulumi", "stackRef")
	if s.Program != nil {
		kinds = append(kinds, "pulumi")
	}
	switch {
	case len(kinds) == 0:
		found.add(path, "nothing to deploy; set one of files, kustomize and chart, or pulumi or stackRef")
		return
	case len(kinds) > 1:
		found.add(path.key(kinds[1]), "a source has exactly one of files, kustomize and chart, or pulumi or stackRef, but this one has %s; "+
			"split it, or unset one with null", strings.Join(kinds, " and "))
		return
	}
	for _, rule := range []struct {
		what        string
		kinds, keys []string
	}{
		{"a chart", []string{"chart"}, []string{"repo", "version", "release", "valuesFiles", "values"}},
		{"a Pulumi project", []string{"pulumi"}, []string{"stack", "config"}},
		{"a Pulumi project or a stackRef", []string{"pulumi", "stackRef"}, []string{"backend"}},
		{"a source of Kubernetes objects", []string{"files", "kustomize", "chart"}, []string{"outputs", "transforms", "handover"}},
	} {
		for _, key := range keysSet(found, path, s, rule.keys...) {
			if !slices.Contains(rule.kinds, kinds[0]) {
				found.add(path.key(key), "only %s takes this, and the source has %s; remove it", rule.what, kinds[0])
			}
		}
	}
}

func checkLocation(found *problems, path keyPath, location string) {
	if strings.TrimSpace(location) == "" {
		found.add(path, "empty; give a path or a URL")
	} else if !slices.Contains([]string{"", "http", "https"}, schemeOf(location)) {
		found.add(path, "only http and https URLs work here; give a local file as a plain path")
	}
}

func (s Source) checkChart(found *problems, path keyPath) {
	switch {
	case !slices.Contains([]string{"", "oci", "http", "https", "ssh", "file"}, schemeOf(s.Chart)):
		found.add(path.key("chart"), "unknown kind of URL; write ./dir, ./file.tgz, oci://host/path, a git URL, or a name together with repo")
	case s.Repo == "":
	case !slices.Contains([]string{"oci", "http", "https"}, schemeOf(s.Repo)):
		found.add(path.key("repo"), "expected the repository's URL, starting with https://, http:// or oci://")
	case schemeOf(s.Chart) != "" || gitAddress.MatchString(s.Chart) || strings.HasPrefix(s.Chart, ".") || strings.HasPrefix(s.Chart, "/"):
		found.add(path.key("repo"), "repo goes with a chart's name, but chart is a path or URL; remove repo, or give only the name")
	}
	if s.Release == "" && len(s.Name) > maxReleaseLength {
		found.add(path.key("name"), "longer than the %d characters that Helm allows a release's name; shorten it, or set release", maxReleaseLength)
	} else if s.Release != "" && (len(s.Release) > maxReleaseLength || len(validation.IsDNS1123Subdomain(s.Release)) > 0) {
		found.add(path.key("release"), `%q is not a release name; use up to %d lower-case letters, digits, "-" and "."`, s.Release, maxReleaseLength)
	}
}

func (w Wait) check(found *problems, path keyPath) {
	if w.Skip && len(w.Conditions) > 0 {
		found.add(path, "Skip and Conditions contradict each other; set only one")
	}
	for i, condition := range w.Conditions {
		if condition.Kind == "" {
			found.add(path.index(i).key("kind"), "missing; name the kind of the objects to wait for")
		}
		checkGlob(found, path.index(i).key("name"), condition.Name)
		if len(keysSet(found, path.index(i), condition, "condition", "ready", "failed")) == 0 {
			found.add(path.index(i).key("condition"), "missing; name a status condition such as Ready, or give ready or failed as CEL")
		}
		checkPredicate(found, path.index(i).key("ready"), condition.Ready)
		checkPredicate(found, path.index(i).key("failed"), condition.Failed)
	}
}

// checkPredicate leaves an expression that uses an output to the run, which knows the output's value.
func checkPredicate(found *problems, path keyPath, expression string) {
	checkNotBlank(found, path, expression)
	if expression == "" || strings.Contains(expression, "${{") {
		return
	}
	if _, err := predicate.Compile(expression); err != nil {
		found.add(path, "%s; write CEL on the object self, such as self.status.phase == 'Running'", err.Error())
	}
}

func (c *Config) checkReleases(found *problems) {
	type release struct{ name, namespace string }
	owners := map[release]string{}
	for path, source := range c.enabledSources {
		if source.Kind() != ChartSource || found.unreadable[path.key("namespace")] || found.unreadable[path.key("release")] {
			continue
		}
		key := release{cmp.Or(source.Release, source.Name), cmp.Or(source.Namespace, "default")}
		if owner, taken := owners[key]; taken && owner != source.Name {
			found.add(path.key("release"), "source %q also installs the release %q in this namespace; change the release or the namespace of one of them", owner, key.name)
		}
		owners[key] = source.Name
	}
}
