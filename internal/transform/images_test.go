package transform

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

func podWithImage(t *testing.T, image string) []*object.Object {
	t.Helper()
	return objects(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: %q}]}}`, image))
}

func TestImagesReplacesTheLongestWholePrefix(t *testing.T) {
	for _, c := range []struct{ rewrite, image, want string }{
		{"docker.io: m.io/hub", "nginx:1", "m.io/hub/library/nginx:1"},
		{"docker.io: m.io/hub", "docker.io/nginx", "m.io/hub/library/nginx"},
		{"docker.io/: m.io/hub/", "bitnami/redis:7", "m.io/hub/bitnami/redis:7"},
		{"docker.io: m.io", "registry-1.docker.io/bitnami/redis", "m.io/bitnami/redis"},
		{"docker.io: m.io", "quay.io/a/b", "quay.io/a/b"},
		{"docker.io: m.io", "localhost/a", "localhost/a"},
		{"docker.io: m.io", "registry:5000/a", "registry:5000/a"},
		{"docker.io: m.io", "", ""},
		{"docker.io: m.io, auto: auto", "auto", "auto"},
		{"docker.io/library: m.io", "nginx@sha256:ab", "m.io/nginx@sha256:ab"},
		{"bitnami: m.io/b", "docker.io/bitnami/redis:7", "m.io/b/redis:7"},
		{"nginx: m.io/web", "docker.io/library/nginx:1", "m.io/web:1"},
		{"nginx: m.io/web", "nginx-exporter:1", "nginx-exporter:1"},
		{"nginx/: m.io/web", "nginx:1", "nginx:1"},
		{"docker.io/library: m.io, nginx: n.io/web", "nginx:1", "n.io/web:1"},
		{"quay.io: m.io, quay.io/argoproj: a.io", "quay.io/argoproj/argocd:3", "a.io/argocd:3"},
		{"quay.io/argo: m.io", "quay.io/argoproj/argocd", "quay.io/argoproj/argocd"},
		{"quay.io: m.io", "quay.io.example.com/a", "quay.io.example.com/a"},
		{"r.io: m.io", "r.io:5000/a", "r.io:5000/a"},
		{`"r.io:5000": "m.io:443"`, "r.io:5000/a:1", "m.io:443/a:1"},
		{`"nginx:1.2": "m.io/nginx:1.3"`, "nginx:1.2", "m.io/nginx:1.3"},
		{`"nginx:1.2": "m.io/nginx:1.3"`, "nginx:1.27", "nginx:1.27"},
		{"a.io: b.io, b.io: c.io", "a.io/x", "b.io/x"},
	} {
		all := podWithImage(t, c.image)
		run(t, `[{name: images, rewrite: {`+c.rewrite+`}}]`, all)
		got := lookup[string](lookup[[]any](all[0].Object, "spec", "containers")[0], "image")
		if got != c.want || (len(all[0].Edited) > 0) != (c.want != c.image) {
			t.Errorf("{%s} on %q: got %q with marks %v, want %q", c.rewrite, c.image, got, all[0].Edited, c.want)
		}
	}
}

func TestImagesRefusesToMakeAnImageWithTwoTags(t *testing.T) {
	for _, replacement := range []string{"m.io/nginx:2", "nginx:2", "m.io/nginx@sha256:ab"} {
		failure(t, `[{name: images, rewrite: {nginx: "`+replacement+`"}}]`, podWithImage(t, "nginx:1"), `would become "`+replacement+`:1"`)
	}
}

func TestImagesReachesEveryPodTemplateAndNothingElse(t *testing.T) {
	all := objects(t, `
apiVersion: batch/v1
kind: CronJob
metadata: {name: a, annotations: {image: nginx}}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers: [{name: init, image: busybox}]
          containers: [{name: app, image: nginx, env: [{name: image, value: nginx}]}]
          volumes: [{name: model, image: {reference: acme/model}}, {name: ceph, rbd: {image: disk}}]`,
		`{apiVersion: example.com/v1, kind: Rollout, metadata: {name: a}, spec: {image: nginx, pod: {containers: [{image: nginx}]}}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {default: {containers: [{image: nginx}]}}}`)
	run(t, `[{name: images, rewrite: {docker.io: m.io}}]`, all)
	const pod = "images spec.jobTemplate.spec.template.spec."
	marked(t, all[0].Edited, pod+"containers[name=app].image", pod+"initContainers[name=init].image", pod+"volumes[name=model].image.reference")
	marked(t, all[1].Edited, "images spec.pod.containers[0].image")
	marked(t, all[2].Edited)
}
