package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// canary is the secret that must show nowhere.
const canary = "canary-7hq2x9w4k1"

// In these texts $ID is the deployment's namespace, and $META an object's name and labels.
const (
	configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {$META}, data: {version: '$VERSION'}}"
	jobPod    = "template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'main:$VERSION'}]}}"
	failing   = "{apiVersion: v1, kind: Pod, metadata: {name: $NAME, labels: {model: $ID, kdeploy.test/fate: fail}}, " +
		"spec: {restartPolicy: Never, containers: [{name: main, image: main}]}}"
)

// manifests holds the objects that are not plain ConfigMaps.
var manifests = map[key]string{
	storeKey: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {$META}, spec: {selector: {matchLabels: {app: store}}, " +
		"template: {metadata: {labels: {app: store}}, spec: {containers: [{name: main, image: main}]}}, " +
		"volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: $SIZE}}}}]}}",
	readerKey: "{apiVersion: apps/v1, kind: Deployment, metadata: {$META}, spec: {replicas: 0, selector: {matchLabels: {app: reader}}, " +
		"template: {metadata: {labels: {app: reader}}, spec: {containers: [{name: main, image: main, " +
		"envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: login}}, {secretRef: {name: app-random}}, {configMapRef: {name: late}}]}]}}}}",
	loginKey:     "{apiVersion: v1, kind: Secret, metadata: {$META}, stringData: {token: '${{ secret.STORED }}', user: user-$VERSION}}",
	sealedKey:    "{apiVersion: v1, kind: ConfigMap, metadata: {$META}, immutable: true, data: {version: $VERSION}}",
	migrationKey: "{apiVersion: batch/v1, kind: Job, metadata: {$META}, spec: {" + jobPod + "}}",
	expiringKey:  "{apiVersion: batch/v1, kind: Job, metadata: {$META}, spec: {ttlSecondsAfterFinished: 0, " + jobPod + "}}",
	claimKey:     "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {$META}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
	widgetKey:    "{apiVersion: $ID.example.com/v1, kind: Widget, metadata: {$META}, spec: {size: $VERSION, limits: {$LIMITS}}}",
	crdKey: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$ID.example.com, labels: {model: $ID, version: $VERSION}}, " +
		"spec: {group: $ID.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, " +
		"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}",
}

// chartTemplate has ConfigMaps as hooks: the proxy sees each run as a creation, and no pod is waited for.
const chartTemplate = `
{{- $name := .Release.Name }}
{{- $labels := dict (ternary "operator" "model" (eq $name "operator")) .Release.Namespace "version" .Values.version | toJson }}
{{- $kept := dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace (print $name "-kept")) }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }}, labels: {{ $labels }}}, data: {url: 'db://app:{{ .Values.token }}@{{ .Values.version }}', loud: '{{ upper .Values.token }}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }}-random, labels: {{ $labels }}}, data: {password: '{{ randAlphaNum 16 | b64enc }}'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ $name }}-kept, labels: {{ $labels }}}, data: {password: '{{ $kept }}'}}
{{- range list "pre-install" "pre-upgrade" "post-upgrade" "pre-rollback" (ternary "pre-delete" "post-install" (eq $name "app")) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook-{{ $name }}-{{ . }}, annotations: {helm.sh/hook: {{ . }}}}}
{{- end }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook-{{ $name }}-test, labels: {version: '{{ .Values.version }}'}, annotations: {helm.sh/hook: test}}}
`

// program needs no plugin: a Stash stores what it is given.
const program = `
name: infra
runtime: yaml
config:
  version: {type: string}
  password: {type: string, secret: true}
resources:
  database:
    type: pulumi:index:Stash
    properties:
      input: {version: "${version}", password: "${password}"}
`

// files returns the user's folder for a config. Name is the deployment's, and id its namespace.
func (c config) files(name, id string) map[string]string {
	files := map[string]string{
		"chart/Chart.yaml":             "{apiVersion: v2, name: chart, version: 1.0.0}",
		"chart/templates/objects.yaml": chartTemplate,
		"infra/Pulumi.yaml":            program,
		"cluster.yaml":                 "apiVersion: kdeploy/v1\nname: " + name + "\ntimeout: 2m\nsettle: 50ms\nstate: {history: 6}\nsecrets: {STORED: {command: [/usr/bin/printenv, CANARY]}}\nsources:\n",
	}
	declared := c.declared("${{ outputs." + c.name(base) + ".version }}")
	for s := range slotCount {
		if c.sources[s].present {
			files["cluster.yaml"] += "  - {" + c.source(s, id, declared[s.anchor()].version) + "}\n"
			files[s.String()+".yaml"] = ""
		}
	}
	files["cluster.yaml"] += c.operatorSource(id)
	for _, k := range slices.Sorted(maps.Keys(declared)) {
		if d := declared[k]; d.source <= web {
			files[d.source.String()+".yaml"] += "---\n" + manifest(k, id, d.version) + "\n"
		}
	}
	return files
}

// source returns the keys of a source in cluster.yaml.
func (c config) source(s slot, id, version string) string {
	if s == infra {
		return fmt.Sprintf("name: %s, labels: {name: %[1]s}, pulumi: infra, stack: %[2]s, backend: 'file://stacks', config: {version: %[3]s, password: '${{ secret.CANARY }}'}", c.name(s), id, version)
	}
	var needs []string
	if c.sources[infra].present {
		needs = append(needs, c.name(infra))
	}
	if s.needsDB() && c.sources[db].present {
		needs = append(needs, c.name(db))
	}
	text := fmt.Sprintf("each: [%s], name: '${{ each.key }}', labels: {name: '${{ each.key }}'}, namespace: %s, needs: [%s], ", c.name(s), id, strings.Join(needs, ", "))
	switch {
	case s.isChart():
		return text + fmt.Sprintf("chart: ./chart, release: %s, values: {version: '%s', token: '${{ secret.STORED.trim() }}'}", s, version)
	case s == base:
		text += "outputs: {version: {kind: ConfigMap, name: base, path: data.version}}, "
	case s == web:
		text += "transforms: [restart-on-config], "
	}
	return text + fmt.Sprintf("files: %s.yaml, substitute: true", s)
}

func manifest(k key, id, version string) string {
	text, special := manifests[k]
	switch {
	case k.isFailing():
		text = failing
	case !special:
		text = configMap
	}
	text = strings.ReplaceAll(text, "$META", "name: $NAME, labels: {model: $ID, version: '$VERSION'}")
	limits := ""
	if strings.TrimRight(version, "02468") != version { // the next version then empties the map
		limits = "size: 1"
	}
	return strings.NewReplacer("$LIMITS", limits, "$ID", id, "$NAME", k.name(), "$VERSION", version, "$SIZE", fmt.Sprint(sizeIn(version), "Gi")).Replace(text)
}
