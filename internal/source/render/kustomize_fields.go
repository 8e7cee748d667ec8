package render

import (
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// referenceKind is what a path in a kustomization may point to.
type referenceKind int

const (
	fileOrBase referenceKind = iota
	yamlFile
	dataFile
	// secretFile and secretEnvFile are a secretGenerator's, and may be encrypted.
	secretFile
	secretEnvFile
)

func (k referenceKind) isYAML() bool { return k == fileOrBase || k == yamlFile }

// reference is a field of a kustomization that holds a path or URL.
type reference struct {
	kind referenceKind
	get  func() string
	set  func(string)
}

func references(k *types.Kustomization) []reference {
	var refs []reference
	add := func(kind referenceKind, field *string) {
		if *field != "" {
			refs = append(refs, reference{kind, func() string { return *field }, func(to string) { *field = to }})
		}
	}
	addAll := func(kind referenceKind, lists ...[]string) {
		for _, list := range lists {
			for i := range list {
				add(kind, &list[i])
			}
		}
	}
	addAll(fileOrBase, k.Resources, k.Components, k.Generators, k.Transformers, k.Validators)
	addAll(yamlFile, k.Crds, k.Configurations)
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i := range patches {
			add(yamlFile, &patches[i].Path)
		}
	}
	for i := range k.PatchesStrategicMerge {
		add(yamlFile, (*string)(&k.PatchesStrategicMerge[i]))
	}
	for i := range k.Replacements {
		add(yamlFile, &k.Replacements[i].Path)
	}
	if schema := k.OpenAPI["path"]; schema != "" {
		refs = append(refs, reference{dataFile, func() string { return schema }, func(to string) { k.OpenAPI["path"] = to }})
	}
	addGenerator := func(generator types.KvPairSources, fileKind, envKind referenceKind) {
		addAll(envKind, generator.EnvSources)
		for i, source := range generator.FileSources {
			if key, location, ok := strings.Cut(source, "="); ok && !fetch.IsHTTP(source) {
				refs = append(refs, reference{fileKind, func() string { return location }, func(to string) { generator.FileSources[i] = key + "=" + to }})
			} else {
				add(fileKind, &generator.FileSources[i])
			}
		}
	}
	for _, generator := range k.ConfigMapGenerator {
		addGenerator(generator.KvPairSources, dataFile, dataFile)
	}
	for _, generator := range k.SecretGenerator {
		addGenerator(generator.KvPairSources, secretFile, secretEnvFile)
	}
	return refs
}

// fixDeprecated rewrites the old fields that have an exact successor, and reports whether there were any.
func fixDeprecated(k *types.Kustomization) bool {
	changed := k.Bases != nil || k.ImageTags != nil || k.CommonLabels != nil
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	k.CommonLabels = nil
	k.FixKustomization()
	return changed
}
