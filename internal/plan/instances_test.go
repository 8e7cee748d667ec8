package plan

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestWhichResourcesACRDsChangeHasToRead(t *testing.T) {
	const (
		v1       = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}"
		alpha    = "{name: v1alpha1, served: %t, schema: {openAPIV3Schema: {type: object, properties: {old: {type: string}}}}}"
		bounded  = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {old: {type: string, maxLength: 3}}}}}"
		webhook  = "Webhook"
		relabels = "None"
	)
	crd := func(strategy, versions string) *unstructured.Unstructured {
		u := &unstructured.Unstructured{}
		text := fmt.Sprintf("{spec: {conversion: {strategy: %s}, versions: [%s]}, status: {storedVersions: [v1alpha1, v1]}}", strategy, versions)
		if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
			t.Fatal(err)
		}
		return u
	}
	both, unserved := v1+", "+fmt.Sprintf(alpha, true), v1+", "+fmt.Sprintf(alpha, false)
	migration := &Migration{Both: crd(relabels, both)}
	for _, tc := range []struct {
		name       string
		live, next *unstructured.Unstructured
		migration  *Migration
		want       string
	}{
		{"no change", crd(relabels, both), crd(relabels, both), nil, ""},
		{"a webhook that stays", crd(webhook, both), crd(webhook, both), nil, ""},
		{"a webhook that goes", crd(webhook, both), crd(relabels, both), nil, `v1alpha1 ""`},
		{"a migration", crd(relabels, both), crd(relabels, v1), migration, `v1alpha1 ""`},
		{"a migration from a version that is not served", crd(relabels, unserved), crd(relabels, v1), migration, `v1 "v1alpha1"`},
		{"the same, where the served one has its fields", crd(relabels, bounded+", "+fmt.Sprintf(alpha, false)), crd(relabels, bounded), migration, `v1 ""`},
		{"the same, where the new one has its fields", crd(relabels, unserved), crd(relabels, bounded), migration, `v1 ""`},
	} {
		got := ""
		for _, n := range findNarrowings(tc.next, tc.live, tc.migration) {
			got += fmt.Sprintf("%s %q", n.readAs, n.unserved)
		}
		expect(t, tc.name, got, tc.want)
	}
}
