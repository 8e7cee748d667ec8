package render

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const (
	ksopsKind         = "ksops"
	helmGeneratorKind = "HelmChartInflationGenerator"

	// A plugin puts these annotations on what it generates.
	needsHashAnnotation = "kustomize.config.k8s.io/needs-hash"
	behaviorAnnotation  = "kustomize.config.k8s.io/behavior"
	// hashSuffixAnnotation is kustomize's own form of the first.
	hashSuffixAnnotation = konfig.ConfigAnnoDomain + "/needsHashSuffix"
)

var dotenvQuoted = regexp.MustCompile(`^(?:'([^']*)'|"((?:[^"\\]|\\.)*)")\s*(?:#.*)?$`)

// takenGenerators is what stands in for the generators that would run a program: ksops and Helm's.
type takenGenerators struct {
	found bool
	// resources and generators are further entries for the kustomization.
	resources, generators []string
	charts                []helmChart
}

// ksopsGenerator is the config of the ksops plugin.
type ksopsGenerator struct {
	Files      []string      `json:"files"`
	SecretFrom []ksopsSecret `json:"secretFrom"`
}

type ksopsSecret struct {
	Metadata    map[string]any `json:"metadata"`
	Type        string         `json:"type"`
	Files       []string       `json:"files"`
	BinaryFiles []string       `json:"binaryFiles"`
	Envs        []string       `json:"envs"`
}

// takeGenerators removes from a kustomization the generators that kdeploy runs itself.
func (t *kustomizeTree) takeGenerators(ctx context.Context, at folder, k *types.Kustomization) (taken takenGenerators, _ error) {
	var kept []string
	for _, entry := range k.Generators {
		configs, err := t.generatorConfigs(ctx, at, entry)
		if err != nil {
			return taken, err
		}
		if !slices.ContainsFunc(configs, func(config any) bool { return kindOf(config) == ksopsKind || kindOf(config) == helmGeneratorKind }) {
			kept = append(kept, entry)
			continue
		}
		taken.found = true
		for _, config := range configs {
			data, err := json.Marshal(config)
			if err != nil {
				return taken, err
			}
			switch kindOf(config) {
			case ksopsKind:
				err = t.runKSOPS(ctx, at, data, &taken)
			case helmGeneratorKind:
				chart := helmChart{isGenerator: true}
				err = yaml.Unmarshal(data, &chart)
				taken.charts = append(taken.charts, chart)
			default:
				kept = append(kept, string(data))
			}
			if err != nil {
				return taken, fault.Prefix(kindOf(config)+": ", err)
			}
		}
	}
	k.Generators = kept
	return taken, nil
}

// generatorConfigs returns nothing for a folder or a URL.
func (t *kustomizeTree) generatorConfigs(ctx context.Context, at folder, entry string) ([]any, error) {
	if isInline(entry) {
		return manifest.Documents(ctx, "generators", []byte(entry))
	}
	if !isFile(filepath.Join(at.dir, entry)) {
		return nil, nil
	}
	name, data, err := t.read(ctx, at, entry)
	if err != nil {
		return nil, err
	}
	if data, _, err = t.openYAML(ctx, name, data); err != nil {
		return nil, err
	}
	return manifest.Documents(ctx, name, data)
}

func kindOf(document any) string {
	fields, _ := document.(map[string]any)
	kind, _ := fields["kind"].(string)
	return kind
}

func (t *kustomizeTree) runKSOPS(ctx context.Context, at folder, config []byte, taken *takenGenerators) error {
	var generator ksopsGenerator
	if err := yaml.Unmarshal(config, &generator); err != nil {
		return err
	}
	if len(generator.Files)+len(generator.SecretFrom) == 0 {
		return errors.New("it has neither `files` nor `secretFrom`")
	}
	var objects []*object.Object
	for _, location := range generator.Files {
		name, data, err := t.read(ctx, at, location)
		if err == nil && t.onlyFetches {
			continue
		} else if err == nil {
			data, _, err = t.openYAML(ctx, name, data)
		}
		if err != nil {
			return err
		}
		decoded, err := manifest.Decode(ctx, name, data)
		if err != nil {
			return err
		}
		objects = append(objects, decoded...)
	}
	for _, from := range generator.SecretFrom {
		secret, err := t.secretFrom(ctx, at, from)
		if err != nil {
			return err
		}
		objects = append(objects, secret...)
	}
	for _, o := range objects {
		if err := t.addGenerated(at, o, taken); err != nil {
			return fmt.Errorf("%s: %w", o.ID(), err)
		}
	}
	return nil
}

func (t *kustomizeTree) secretFrom(ctx context.Context, at folder, from ksopsSecret) ([]*object.Object, error) {
	open := func(location string, kind referenceKind) ([]byte, error) {
		name, data, err := t.read(ctx, at, location)
		if err == nil {
			data, _, err = t.openSecretData(ctx, name, data, kind)
		}
		return data, err
	}
	texts, binaries := map[string]any{}, map[string]any{}
	for i, entry := range slices.Concat(from.Files, from.BinaryFiles) {
		key, location, hasKey := strings.Cut(entry, "=")
		if !hasKey {
			key, location = path.Base(entry), entry
		}
		data, err := open(location, secretFile)
		if err != nil {
			return nil, err
		}
		if i < len(from.Files) {
			texts[key] = string(data)
		} else {
			binaries[key] = base64.StdEncoding.EncodeToString(data)
		}
	}
	for _, location := range from.Envs {
		data, err := open(location, secretEnvFile)
		if err != nil {
			return nil, err
		}
		maps.Copy(texts, parseDotenv(string(data)))
	}
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": from.Metadata}
	for field, entries := range map[string]map[string]any{"stringData": texts, "data": binaries} {
		if len(entries) > 0 {
			secret[field] = entries
		}
	}
	if from.Type != "" {
		secret["type"] = from.Type
	}
	return manifest.Object("secretFrom", secret)
}

// parseDotenv removes a value's quotes and comment, as ksops does and a secretGenerator does not.
func parseDotenv(text string) map[string]any {
	values := map[string]any{}
	for line := range strings.Lines(text) {
		key, value, found := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if !found || strings.HasPrefix(key, "#") {
			continue
		}
		value = strings.TrimSpace(value)
		if quoted := dotenvQuoted.FindStringSubmatch(value); quoted != nil {
			value = quoted[1] + strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(quoted[2])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		values[strings.TrimSpace(key)] = value
	}
	return values
}

// addGenerated adds an object as a resource. Only a generator can merge with an object of a base or replace it, so one that does becomes a built-in generator.
func (t *kustomizeTree) addGenerated(at folder, o *object.Object, taken *takenGenerators) error {
	annotations := o.GetAnnotations()
	needsHash, _ := strconv.ParseBool(annotations[needsHashAnnotation])
	behavior := annotations[behaviorAnnotation]
	removeAnnotations(o, needsHashAnnotation, behaviorAnnotation)
	if behavior != types.BehaviorMerge.String() && behavior != types.BehaviorReplace.String() {
		if needsHash {
			setAnnotation(o.Unstructured, hashSuffixAnnotation, "enabled")
		}
		data, err := json.Marshal(o.Object)
		taken.resources = append(taken.resources, t.addFile(at, o.GetName(), data))
		return err
	}
	if !o.ID().IsSecret() && !o.ID().Is("", "ConfigMap") {
		return fmt.Errorf("only a Secret or a ConfigMap can have the behavior %s; name the file under `patches` instead", behavior)
	}
	var files []string
	for _, field := range []string{"data", "binaryData"} {
		entries, _, _ := unstructured.NestedStringMap(asStored(o), field)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			content := []byte(entries[key])
			if o.ID().IsSecret() || field == "binaryData" {
				var err error
				if content, err = base64.StdEncoding.DecodeString(entries[key]); err != nil {
					return fmt.Errorf("%s.%s is not base64", field, key)
				}
			}
			files = append(files, key+"="+t.addFile(at, key, content))
		}
	}
	config, err := json.Marshal(map[string]any{
		"apiVersion": konfig.BuiltinPluginApiVersion, "kind": o.GetKind() + "Generator", "metadata": types.ObjectMeta{Name: o.GetName(), Namespace: o.GetNamespace()},
		"behavior": behavior, "type": o.Object["type"], "files": files,
		"options": types.GeneratorOptions{Labels: o.GetLabels(), Annotations: o.GetAnnotations(), DisableNameSuffixHash: !needsHash},
	})
	taken.generators = append(taken.generators, string(config))
	return err
}

// setAnnotation also works where the annotations are null, or hold a null.
func setAnnotation(u *unstructured.Unstructured, key, value string) {
	metadata, _ := u.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if annotations == nil {
		annotations = map[string]any{}
	}
	annotations[key], metadata["annotations"] = value, annotations
}

func removeAnnotations(o *object.Object, keys ...string) {
	metadata, _ := o.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return slices.Contains(keys, key) })
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
}
