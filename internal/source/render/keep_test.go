package render

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

func secret(name string, data ...string) string {
	return "---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\ndata:\n  " + strings.Join(data, "\n  ") + "\n"
}

func workload(annotation string) string {
	return "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {metadata: {annotations: {note: '" + annotation + "'}}}}\n"
}

// changes lists the fields that differ, as kind/name:path. An object that only one side has is listed without a path.
func changes(before, after *Output) string {
	var list []string
	old := byID(before.Objects)
	for _, o := range after.Objects {
		if old[o.ID()] == nil {
			list = append(list, o.GetKind())
			continue
		}
		for _, change := range fieldpath.Diff(old[o.ID()].Object, o.Object) {
			list = append(list, o.GetName()+":"+change.Path.String())
		}
	}
	return strings.Join(list, " ")
}

// upgradeWeb renders the chart as an upgrade of what is applied. Previous is nil where the state has no record.
func upgradeWeb(t *testing.T, env Env, applied *Output, previous *Rendering, values map[string]any) *Output {
	t.Helper()
	env = lookingUp(env, &Output{Objects: asLive(applied.Objects)})
	loaded, err := LoadChart(t.Context(), env, config.Source{Name: "site", Chart: "web", Namespace: "prod", Values: values})
	ok(t, err)
	out, err := loaded.Render(t.Context(), env, previous, true)
	ok(t, err)
	return out
}

func asLive(objects []*object.Object) (live []*object.Object) {
	for _, o := range objects {
		copied := &object.Object{Unstructured: o.DeepCopy()}
		copied.Object = asStored(o)
		live = append(live, copied)
	}
	return live
}

func TestGeneratedValuesStayThroughAChange(t *testing.T) {
	const (
		annotation = "web:spec.template.metadata.annotations.note"
		lost       = "lost"
	)
	certificates := func(name string) string {
		return `{{ $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}{{ $tls := genSignedCertWithKey "web" nil (list ` + name + `) 365 $ca (genPrivateKey "ecdsa") }}` + "\n" +
			secret("tls", "crt: {{ $tls.Cert | b64enc }}", "key: {{ $tls.Key | b64enc }}") + secret("hook", "bundle: {{ $ca.Cert | b64enc }}")
	}
	base := withWorker(t, Env{}, 0)
	// The value "on" is set in the second rendering. Changed is what that changes, and unrecorded the same without a record, if it differs.
	for name, test := range map[string]struct{ template, changed, unrecorded string }{
		"every function": {template: secret("a", "a: {{ randAlphaNum 20 | b64enc }}", "b: {{ randAscii 9 | b64enc }}", "c: {{ randBytes 24 }}", "d: {{ uuidv4 | b64enc }}",
			`e: {{ randInt 0 9 | toString | b64enc }}`, `f: {{ shuffle "abcdefghijkl" | b64enc }}`, `g: {{ encryptAES "key" "text" | b64enc }}`, `h: {{ htpasswd "me" "pass" | b64enc }}`)},
		"stringData, in another case": {template: "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: 'x{{ randAlpha 12 | upper }}'}}"},
		"a call that comes first now": {
			template: `{{ if .Values.on }}` + secret("new", "a: {{ randAlphaNum 20 | b64enc }}") + "{{ end }}\n" + secret("a", "a: {{ randAlphaNum 20 | b64enc }}"),
			changed:  "Secret",
		},
		"another length": {template: secret("a", `a: {{ randAlphaNum (ternary 32 16 (not (not .Values.on))) | b64enc }}`)},
		"what derives from it": {
			template: "{{ $p := randAlphaNum 20 }}\n" + secret("a", "a: {{ $p | b64enc }}", "hash: {{ $p | sha256sum | b64enc }}") + workload("{{ $p | sha1sum }}"),
		},
		"a URL that changes around it": {
			template: "{{ $p := randAlphaNum 20 }}\n" + configMap("a", "url: db://app:{{ $p }}@host{{ .Values.on }}", "same: {{ $p | sha1sum | quote }}"),
			changed:  "a:data.url",
		},
		"a line that is added before it": {
			template: configMap("a", "file: |", "  {{ if .Values.on }}{{ $new := randAlphaNum 20 }}new password: {{ $new }}{{ end }}",
				"  {{ $p := randAlphaNum 20 }}old password: {{ $p }}", "same: {{ $p | sha1sum | quote }}"),
			changed: "a:data.file", unrecorded: lost,
		},
		"only a hash": {template: secret("a", "a: {{ randAlphaNum 20 | sha256sum | b64enc }}")},
		"only a hash, in a field that changes": {
			template: configMap("a", "url: db://{{ randAlphaNum 20 | sha256sum }}@host{{ .Values.on }}"), changed: "a:data.url", unrecorded: lost,
		},
		"only a hash, which a new field needs": {
			template: "{{ $p := randAlphaNum 20 | sha256sum }}\n" + configMap("a", "a: x{{ $p }}", "{{ if .Values.on }}b: x{{ $p }}{{ end }}"), changed: "a:data.b", unrecorded: lost,
		},
		"the hash of a password that changes": {template: secret("a", `a: {{ bcrypt (print "pass" .Values.on) | b64enc }}`), changed: "a:data.a"},
		"a checksum of the template": {
			template: `{{ define "login" }}` + secret("a", "a: {{ randAlphaNum 20 | b64enc }}") + `{{ end }}{{ include "login" . }}` + workload(`{{ include "login" . | sha256sum }}`),
		},
		"an annotation that asks for a restart": {template: secret("a", "a: {{ randAlphaNum 20 | b64enc }}") + workload("{{ randAlphaNum 20 }}"), changed: annotation},
		"a name, and a reference to it": {
			template: "{{ $n := randAlpha 9 | lower }}\n" + configMap("run-{{ $n }}", "a: x{{ $n }}") + "---\n" + configMap("b", "uses: run-{{ $n }}"),
			changed:  "ConfigMap b:data.uses",
		},
		"a certificate and its CA": {
			template: `{{ $ca := genCA "ca" 365 }}{{ $tls := genSignedCert "web" (list "10.0.0.1") (list "web") 365 $ca }}` + "\n" +
				secret("tls", "crt: {{ $tls.Cert | b64enc }}", "key: {{ $tls.Key | b64enc }}") + secret("hook", "bundle: {{ $ca.Cert | b64enc }}"),
		},
		"a certificate for another name": {template: certificates(`(print "web" .Values.on)`), changed: "tls:data.crt", unrecorded: "-"},
	} {
		t.Run(name, func(t *testing.T) {
			env := base
			env.Dir = newEnv(t, webChart(tree{"templates/a.yaml": test.template})).Dir
			first := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
			on := map[string]any{"on": true}
			check := func(out *Output, want string) {
				t.Helper()
				if err := out.CheckGenerated(out.Objects); want == lost {
					fails(t, err, "pass --upgrade site")
				} else {
					ok(t, err)
					equal(t, changes(first, out), want)
				}
			}
			check(upgradeWeb(t, env, first, stored(t, first.Rendering), on), test.changed)
			switch test.unrecorded {
			case "-":
				return
			case "":
				test.unrecorded = test.changed
			}
			earlierRelease := stored(t, first.Rendering)
			earlierRelease.Generated, earlierRelease.ListsGenerated = nil, false
			for _, previous := range []*Rendering{nil, earlierRelease} {
				adopted := upgradeWeb(t, env, first, previous, on)
				check(adopted, test.unrecorded)
				if test.unrecorded != lost {
					check(upgradeWeb(t, env, adopted, stored(t, adopted.Rendering), map[string]any{"on": true, "other": 1}), test.changed)
				}
			}
		})
	}
}

func TestAFieldThatKeepsItsTextHidesNoLaterChange(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": configMap("a", `hash: x{{ print (randAlphaNum 20) .Values.salt | sha256sum }}`)})), 0)
	first := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
	adopted := upgradeWeb(t, env, first, nil, nil)
	equal(t, changes(first, adopted), "")
	salted := upgradeWeb(t, env, adopted, stored(t, adopted.Rendering), map[string]any{"salt": "new"})
	fails(t, salted.CheckGenerated(salted.Objects), "the chart generates data.hash of ConfigMap/a")

	salted.Objects[0].Ignored = []object.Mark{{Path: fieldpath.MustParse("data.hash")}}
	ok(t, salted.CheckGenerated(salted.Objects))
}

func TestLiveValuesThatDisagreeBothStay(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": "{{ $p := randAlphaNum 20 }}\n" + configMap("a", "a: x{{ $p }}", "b: x{{ $p }}")})), 0)
	live := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
	live.Objects[0].Object["data"].(map[string]any)["b"] = "xRotatedByHandIn2026A"
	adopted := upgradeWeb(t, env, live, nil, nil)
	ok(t, adopted.CheckGenerated(adopted.Objects))
	equal(t, changes(live, adopted), "")
}

func TestRegenerateNamesWhatItChanges(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": configMap("a", "a: x{{ randAlphaNum 20 }}", "b: text")})), 0)
	first := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
	env.Regenerate = true
	second := upgradeWeb(t, env, first, stored(t, first.Rendering), nil)
	equal(t, changes(first, second), "a:data.a")
	equal(t, fmt.Sprint(second.Warnings(second.Objects)), "[these values are generated anew: data.a of ConfigMap/a]")
}

func TestASavedPlanLeavesOpenOnlyWhatIsNotKept(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": configMap("a",
		"digit: x{{ randInt 0 2 }}", `year: x{{ now | date "2006" }}`, "{{ if .Values.on }}new: x{{ randAlpha 9 }}{{ end }}")})), 0)
	env.FindGenerated = true
	env.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) { return nil, nil }
	first := renderWeb(t, env, config.Source{}, nil)
	equal(t, fmt.Sprint(first.Objects[0].Generated), "[data.digit data.year]")
	second := upgradeWeb(t, env, first, stored(t, first.Rendering), map[string]any{"on": true})
	equal(t, fmt.Sprint(second.Objects[0].Generated), "[data.new data.year]")
}

func TestACertificateIsRenewedInTheLastThirdOfItsLife(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	ok(t, err)
	for age, want := range map[int]bool{0: true, 59: true, 61: false, 100: false} {
		issued := time.Now().Add(-time.Duration(age) * 24 * time.Hour)
		template := &x509.Certificate{Subject: pkix.Name{CommonName: "ca"}, NotBefore: issued, NotAfter: issued.Add(90 * 24 * time.Hour)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		ok(t, err)
		value := Generated{Text: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
		equal(t, fitsCertificate(value, []reflect.Value{reflect.ValueOf("ca"), reflect.ValueOf(90)}), want)
	}
}
