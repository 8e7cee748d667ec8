package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const (
	corpusCRDs = 817

	// manifests is the folder, in a lab, of a workload's plain files.
	manifests = "manifests"
)

// workload is the same set of objects, described for each tool.
type workload struct {
	objects     int // as kdeploy's summary counts them
	crds        int // the first run lasts until these are established
	needsCorpus bool

	sources       string // the list in cluster.yaml
	namespace     string // exists beforehand, since kubectl cannot create it
	kustomization string // applied instead of manifests
	helmfile      bool

	write  func(dir string) error
	change func(dir string) error // changes one CRD or one value
	add    func(dir string) error // adds one object
	// alsoChanged counts the objects that the first change touches along with the one that was meant.
	alsoChanged int
}

// crds takes the first of the corpus's CRDs or, without a corpus, generates their like.
func crds(corpus string, count int) workload {
	return workload{
		objects: count,
		crds:    count,
		sources: fmt.Sprintf("  - {name: crds, files: %s}\n", manifests),
		change:  changeFirstCRD,
		write: func(dir string) error {
			if corpus != "" {
				return unpackCRDs(filepath.Join(corpus, "provider-upjet-gcp", "crds.tar.gz"), dir, count)
			}
			for i := range count {
				if err := writeFile(dir, fmt.Sprintf("%s/%04d.yaml", manifests, i), generateCRD(i)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func unpackCRDs(archive, dir string, count int) error {
	if output, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", archive, err, output)
	}
	folder := filepath.Join(dir, manifests)
	if err := os.Rename(filepath.Join(dir, "crds"), folder); err != nil {
		return err
	}
	files, err := os.ReadDir(folder)
	for _, file := range files[min(count, len(files)):] {
		err = errors.Join(err, os.Remove(filepath.Join(folder, file.Name())))
	}
	return err
}

func changeFirstCRD(dir string) error {
	files, err := os.ReadDir(filepath.Join(dir, manifests))
	if err != nil {
		return err
	}
	path := filepath.Join(dir, manifests, files[0].Name())
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Description += " Changed."
	text, err = yaml.Marshal(map[string]any{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": crd.ObjectMeta, "spec": crd.Spec})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func smallObjects(sources, each int) workload {
	file := func(source int) string { return fmt.Sprintf("%s/source-%d.yaml", manifests, source) }
	work := workload{objects: sources * each, namespace: "bench"}
	for source := range sources {
		work.sources += fmt.Sprintf("  - {name: source-%d, namespace: bench, files: %s}\n", source, file(source))
	}
	work.write = func(dir string) (err error) {
		for source := range sources {
			var text strings.Builder
			for i := range each {
				fmt.Fprintf(&text, "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings-%d-%d\ndata:\n  level: info\n", source, i)
			}
			err = errors.Join(err, writeFile(dir, file(source), text.String()))
		}
		return err
	}
	edit := func(dir, old, replacement string) error {
		text, err := os.ReadFile(filepath.Join(dir, file(0)))
		return errors.Join(err, writeFile(dir, file(0), strings.Replace(string(text), old, replacement, 1)))
	}
	work.change = func(dir string) error { return edit(dir, "level: info", "level: debug") }
	work.add = func(dir string) error {
		return edit(dir, "---\n", "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: added}}\n---\n")
	}
	return work
}

// prometheusCRDs are few, and among the largest in common use.
func prometheusCRDs(corpus string) workload {
	const count = 10
	return workload{
		objects: count, crds: count, needsCorpus: true,
		sources: fmt.Sprintf("  - {name: crds, files: %s}\n", manifests),
		write: func(dir string) error {
			return os.CopyFS(filepath.Join(dir, manifests), os.DirFS(filepath.Join(corpus, "prometheus-operator", "crds")))
		},
	}
}

func argoCD(corpus string) workload {
	kustomization := filepath.Join(corpus, "argo-cd", "manifests", "ha", "cluster-install")
	return workload{
		objects:       70,
		needsCorpus:   true,
		sources:       fmt.Sprintf("  - {name: argocd, namespace: argocd, kustomize: %q}\n", kustomization),
		namespace:     "argocd",
		kustomization: kustomization,
		write:         func(string) error { return nil },
	}
}

func platform(corpus string) workload {
	const redisObjects, certManagerObjects = 14, 46 // without hooks
	work := argoCD(corpus)
	work.objects += redisObjects + certManagerObjects
	work.helmfile = true
	helmfile := "releases:\n"
	for _, chart := range []struct{ name, path string }{{"redis", "redis"}, {"cert-manager", "cert-manager/chart"}} {
		release := fmt.Sprintf("name: %s, namespace: %[1]s, chart: %q", chart.name, corpus+"/"+chart.path)
		work.sources += fmt.Sprintf("  - {%s, valuesFiles: [%s.yaml]}\n", release, chart.name)
		helmfile += fmt.Sprintf("  - {%s, values: [%s.yaml]}\n", release, chart.name)
	}
	redisValues := func(dir, revision string) error {
		return writeFile(dir, "redis.yaml", "master: {podAnnotations: {revision: "+revision+"}}\n")
	}
	work.write = func(dir string) error {
		return errors.Join(writeFile(dir, "helmfile.yaml", helmfile),
			writeFile(dir, "cert-manager.yaml", "crds: {enabled: true}\n"), redisValues(dir, "first"))
	}
	work.alsoChanged = 1 // the replicas' checksum of the password, as under Helm
	work.change = func(dir string) error { return redisValues(dir, "next-"+rand.Text()) }
	return work
}

func writeFile(dir, name, text string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
