package helmimport

import (
	"context"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// minPartLength is that from which a value counts inside a longer one. Shorter ones turn up by chance.
const minPartLength = 6

var (
	// passwordKey and credentialKey match the words of a key, joined by spaces. They find a value that the chart hashes, or puts outside a Secret.
	passwordKey = regexp.MustCompile(`(pass ?(word|wd|phrase)|token|\bpass|\bpwd)( hash| base64| b64)?$`)
	// A key that credentialKey matches may also hold the name of a Secret, or of one of its keys.
	credentialKey = regexp.MustCompile(`(secret|credentials?|\bdsn|connection ?string|` +
		`(api|access|secret|private|licen[cs]e|encryption|signing|client|account|master|auth|app|application|shared|hmac|session|cookie|tls|ssh) ?key)( base| base64| b64)?$`)
	// inlineCredential is a URL with a password, or a private key.
	inlineCredential = regexp.MustCompile(`://[^\s/:@]*:[^\s/@${<][^\s/@]*@|-----BEGIN [A-Z ]*PRIVATE KEY`)
	// setting is a key and its value inside a text, such as a flag or a line of a config file. It leaves out variables, templates and paths.
	setting = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"'$%{\[</|>][^\s"',;&]*)`)
	action  = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

	wordBorder = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	word       = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// secretFinder tells which of a release's values must not be written to a file.
type secretFinder struct {
	// data are the values in the release's Secrets, and inData finds them in other texts.
	data   []string
	inData redact.Mask
	// lookedUp are the values in the Secrets that the chart has read from the cluster.
	lookedUp []string
	// objectNames has the names and namespaces of the release's objects, one to a line.
	objectNames string
	// references are the names of the Secrets that the objects declare or refer to, and of the keys that they read.
	references map[string]bool
}

func newSecretFinder(ctx context.Context, r *helmstore.Release) (*secretFinder, error) {
	objects, err := r.Objects(ctx)
	if err != nil {
		return nil, err
	}
	for _, hook := range r.Hooks {
		hooks, _ := manifest.DecodeTemplate(ctx, hook.Path, hook.Manifest, nil) // one without a name is no Secret that matters
		objects = append(objects, hooks...)
	}
	f := &secretFinder{references: map[string]bool{}}
	for _, o := range objects {
		f.objectNames += o.GetName() + "\n" + o.GetNamespace() + "\n"
		f.data = append(f.data, object.SecretData(o.Unstructured)...)
		if o.ID().IsSecret() {
			f.references[o.GetName()] = true
		} else if !o.ID().IsCRD() {
			fieldpath.Walk(o.Object, f.noteReference)
		}
	}
	f.inData.Add(f.data...)
	return f, nil
}

func (f *secretFinder) noteReference(at fieldpath.Path, value any) (descend bool) {
	if name, isText := value.(string); isText {
		key := at[len(at)-1].Key
		inReference := slices.ContainsFunc(at[:len(at)-1], func(step fieldpath.Step) bool {
			return step.Kind == fieldpath.Field && strings.Contains(strings.ToLower(step.Key), "secret")
		})
		if strings.HasSuffix(strings.ToLower(key), "secretname") || inReference && (key == "name" || key == "key") {
			f.references[name] = true
		}
	}
	return true
}

// isSecretIn is isSecret for a field of an object, or for one of the values if in is the zero ID.
func (f *secretFinder) isSecretIn(in object.ID, at fieldpath.Path, key string, value any) bool {
	if in.IsSecret() && (at[0].Key == "data" || at[0].Key == "stringData") {
		return strings.TrimSpace(textOf(value)) != ""
	}
	// These fields say which object or item is meant.
	if in.Kind != "" && slices.Contains([]string{"apiVersion", "kind", "name", "$patch"}, at[len(at)-1].Key) {
		return false
	}
	return f.isSecret(key, value)
}

func (f *secretFinder) isSecret(key string, value any) bool {
	text := textOf(value)
	_, isText := value.(string)
	switch {
	case strings.TrimSpace(text) == "":
		return false
	case f.isCredential(key, text), f.holdsCredential(text):
		return true
	case !isText || strings.Contains(f.objectNames, text):
		return !isText && len(text) >= minPartLength && slices.Contains(f.data, text)
	case strings.Contains(text, "Secret") && f.inData.Contains(text), isTemplateOf(text, f.data):
		return true // a whole manifest, or a template
	}
	// The mask also finds a value that is quoted, indented or in base64. A value in base64 goes into the data as it is.
	one := &redact.Mask{}
	one.Add(text)
	return slices.ContainsFunc(f.data, func(data string) bool {
		return one.Contains(data) || base64.StdEncoding.EncodeToString([]byte(data)) == text
	})
}

// isCredential goes by the key.
func (f *secretFinder) isCredential(key, value string) bool {
	words := strings.ToLower(strings.Join(wordsOf(key), " "))
	switch {
	case value == "true" || value == "false" || strings.HasSuffix(words, "proxy pass"):
		return false
	case passwordKey.MatchString(words):
		return true
	default:
		isReference := f.references[value] || strings.Contains(words, "existing") || strings.Contains(words, "pull secret")
		return credentialKey.MatchString(words) && !isReference
	}
}

func (f *secretFinder) holdsCredential(text string) bool {
	return inlineCredential.MatchString(text) ||
		slices.ContainsFunc(setting.FindAllStringSubmatch(text, -1), func(match []string) bool { return f.isCredential(match[1], match[2]) })
}

// hide masks the release's secrets in a message, which may quote any of the values.
func (f *secretFinder) hide(message string, values map[string]any) string {
	mask := &redact.Mask{}
	mask.Add(slices.Concat(f.data, f.lookedUp)...)
	mapLeaves(nil, "", values, func(_ fieldpath.Path, key string, value any) any {
		if f.isSecret(key, value) {
			mask.AddStrict(textOf(value))
		}
		return value
	})
	return mask.Message(message)
}

// textOf returns "" for a value that is neither text nor a number.
func textOf(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return ""
	}
}

// wordsOf splits a name in camel case, or with any separators.
func wordsOf(name string) []string {
	return word.FindAllString(wordBorder.ReplaceAllString(name, "$1 $2"), -1)
}

// isTemplateOf reports whether one of the data has all the words that stand between a template's actions.
func isTemplateOf(text string, data []string) bool {
	words := strings.Fields(action.ReplaceAllString(text, " "))
	return action.MatchString(text) && len(strings.Join(words, "")) >= minPartLength && slices.ContainsFunc(data, func(datum string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(datum, word) })
	})
}
