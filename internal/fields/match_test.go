package fields

import (
	"fmt"
	"testing"
)

func TestAServersPathIsFoundInTheObject(t *testing.T) {
	const sent = `spec: {replicas: 2, labels: {app: short, app.kubernetes.io/name: long},
		containers: [{name: app, image: a1}, {name: log, image: l1}],
		ports: [{port: 53, protocol: UDP, targetPort: 1}, {port: 53, targetPort: 2}]}`
	for _, tc := range []struct{ name, text, want string }{
		{"with a leading dot", ".spec.replicas", "spec.replicas = 2"},
		{"without one", "spec.replicas", "spec.replicas = 2"},
		{"through a key with dots", ".spec.labels.app.kubernetes.io/name", `spec.labels["app.kubernetes.io/name"] = long`},
		{"through a key that starts another", ".spec.labels.app", "spec.labels.app = short"},
		{"through an item's name", `.spec.containers[name="log"].image`, "spec.containers[name=log].image = l1"},
		{"through an index", "spec.containers[1].image", "spec.containers[name=log].image = l1"},
		{"through several keys", `.spec.ports[port=53,protocol="UDP"].targetPort`, "spec.ports[0].targetPort = 1"},
		{"through a key that the server defaulted", `.spec.ports[port=53,protocol="TCP"].targetPort`, "spec.ports[1].targetPort = 2"},
		{"in part where a field is missing", ".spec.replicasMax", "only spec"},
		{"in part where an item is missing", `.spec.containers[name="other"].image`, "only spec.containers"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path, value, whole := Locate(mapOf(t, sent), tc.text)
			got := "only " + path.String()
			if whole {
				got = fmt.Sprintf("%s = %v", path, value)
			}
			expect(t, tc.text, got, tc.want)
		})
	}
}

func TestHowListItemsArePaired(t *testing.T) {
	for _, tc := range []struct {
		name, wanted, live string
		want               []int
	}{
		{"by name, in any order", "{name: a}, {name: b}", "{name: b}, {name: sidecar}, {name: a}", []int{2, 0}},
		{"never with another name", "{name: a, image: x}", "{name: b, image: x}", []int{-1}},
		{"by likeness where names repeat", "{name: v, path: /a}, {name: v, path: /b}", "{name: v, path: /b}, {name: v, path: /a}", []int{1, 0}},
		{"by likeness where there are no names", "{port: 80}, {port: 443}", "{port: 443, protocol: TCP}, {port: 80, protocol: TCP}", []int{1, 0}},
		{"by position where nothing is alike and the lengths agree", "{port: 80}", "{port: 81}", []int{0}},
		{"not by position where the lengths differ", "{port: 80}", "{port: 81}, {port: 82}", []int{-1}},
		{"each live item only with its best match", "{key: a, op: In}, {key: b, op: In}", "{key: b, op: In}", []int{-1, 0}},
		{"scalars by value", "a, b, c", "c, a", []int{1, -1, 0}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			lists := mapOf(t, "wanted: ["+tc.wanted+"], live: ["+tc.live+"]")
			expect(t, "partners", pairItems(lists["wanted"].([]any), lists["live"].([]any)), tc.want)
		})
	}
}
