package crdtypes

import (
	"cmp"
	"fmt"
	gotoken "go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// names hands out identifiers that do not clash, also once a generator has derived its own from them.
type names struct {
	// modules has the folder of each group/version.
	modules map[string]string
	// suffixes are those that the language's generator adds to a type's name.
	suffixes []string
	taken    map[string]bool
	// keys are those that go through the generator under an alias, by the number in it.
	keys []string
}

func newNames(language Language) *names {
	n := &names{modules: map[string]string{}, taken: map[string]bool{}, suffixes: []string{"", "Args"}}
	switch language {
	case Python:
		n.suffixes = []string{"", "Args", "ArgsDict"}
	case Go:
		n.suffixes = []string{"", "Args", "Input", "Output", "Ptr", "PtrInput", "PtrOutput", "Array", "ArrayInput", "ArrayOutput", "Map", "MapInput", "MapOutput"}
	}
	return n
}

var (
	notInIdentifier = regexp.MustCompile(`[^A-Za-z0-9]+`)
	identifier      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	operatorWords   = strings.NewReplacer("*", " any ", "=", " equal ", "!", " not ", "~", " match ", "<", " less ", ">", " greater ")
)

func pascalCase(text string) string {
	var name strings.Builder
	for _, word := range notInIdentifier.Split(text, -1) {
		if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String()
}

// fitsInString reports whether every generator can put the text between quotes as it is.
func fitsInString(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return strings.ContainsRune("\"'`\\", r) || !unicode.IsPrint(r) })
}

// fitsInCode also rules out a comma, which ends the name in a Go struct's tag.
func fitsInCode(key string) bool { return fitsInString(key) && !strings.Contains(key, ",") }

// addModule returns group/version. Its folder has the group's first word, or all of them where that is ambiguous or reserved.
func (n *names) addModule(group, version string, all []apiextensionsv1.CustomResourceDefinition) string {
	module := group + "/" + version
	if n.modules[module] != "" {
		return module
	}
	word := func(text string) string { return strings.ReplaceAll(text, "-", "") }
	first := func(group string) string { label, _, _ := strings.Cut(group, "."); return word(label) }
	folder := first(group)
	if isReservedFolder(folder) || slices.ContainsFunc(all, func(other apiextensionsv1.CustomResourceDefinition) bool {
		return other.Spec.Group != group && first(other.Spec.Group) == folder
	}) {
		folder = notInIdentifier.ReplaceAllString(group, "_")
	}
	if !identifier.MatchString(folder) {
		folder = "x" + folder
	}
	n.modules[module] = folder + "/" + word(version)
	return module
}

func isReservedFolder(name string) bool {
	const (
		generated  = "meta types config provider utilities internal index pulumi inputs outputs enums vendor bin"
		javaScript = "catch class debugger delete do enum export extends false function instanceof let new null static super this throw true typeof void"
	)
	return gotoken.IsKeyword(name) || python.Keywords.Contains(name) || slices.Contains(strings.Fields(generated+" "+javaScript), name)
}

// claim takes a name with all that are derived from it, unless one of those is taken.
func (n *names) claim(module, name string, suffixes []string) bool {
	if slices.ContainsFunc(suffixes, func(suffix string) bool { return n.taken[module+":"+name+suffix] }) {
		return false
	}
	for _, suffix := range suffixes {
		n.taken[module+":"+name+suffix] = true
	}
	return true
}

func (n *names) addKind(module, kind string) {
	for _, suffix := range append([]string{"Args", "State"}, n.suffixes...) {
		n.taken[module+":"+kind+suffix] = true
	}
}

// addType numbers a name that is taken.
func (n *names) addType(module, name string) string {
	return numbered(name, func(name string) bool { return n.claim(module, name, n.suffixes) })
}

func numbered(name string, claim func(string) bool) string {
	free := name
	for i := 2; !claim(free); i++ {
		free = name + strconv.Itoa(i)
	}
	return free
}

// addConstant names an enum's value. Go puts the enum's name before it, and Python writes it in capitals.
func (n *names) addConstant(module, enum, value string) string {
	name := pascalCase(operatorWords.Replace(value))
	switch {
	case value == "":
		name = "Empty"
	case value[0] == '-':
		name = "Minus" + name
	case !identifier.MatchString(name):
		name = "Value" + name
	}
	return numbered(name, func(name string) bool {
		return n.claim(module, enum, []string{name, "." + strings.ToUpper(python.PyName(name))})
	})
}

// The generators write a key into the code as it is. One that is no identifier, is reserved, or clashes with another goes
// through them under an alias, which ends in this mark and a number. restoreKeys then takes the mark off.
const aliasMark = "Kdeploykey"

// properties returns the names under which an object's keys go through the generator.
func (n *names) properties(keys []string, isResource bool) []string {
	taken := map[string]bool{"pulumi": true, "elem": true, "applyt": true, "outputstate": true}
	if isResource {
		for _, name := range []string{"id", "urn", "opts", "resourcename", "args", "get"} {
			taken[name] = true
		}
	}
	claim := func(name string) bool {
		folded := strings.ToLower(strings.ReplaceAll(name, "_", ""))
		defer func() { taken[folded] = true }()
		return !taken[folded]
	}
	properties := make([]string, len(keys))
	for i, key := range keys {
		if identifier.MatchString(key) && claim(key) {
			properties[i] = key
		}
	}
	for i, key := range keys {
		if properties[i] != "" {
			continue
		}
		name := cmp.Or(pascalCase(key), "Key")
		if name = strings.ToLower(name[:1]) + name[1:]; !identifier.MatchString(name) || python.Keywords.Contains(strings.ToLower(name)) {
			name = "key" + pascalCase(key)
		}
		properties[i], n.keys = fmt.Sprint(numbered(name, claim), aliasMark, len(n.keys)), append(n.keys, key)
	}
	return properties
}

var (
	aliasInCode = regexp.MustCompile(`(args\?\.|["'])?\b[a-z][A-Za-z0-9]*` + aliasMark + `(\d+)("?)`)
	markInCode  = regexp.MustCompile(aliasMark + `\d+|_?` + strings.ToLower(aliasMark) + `\d+`)
)

func (n *names) restoreKeys(language Language, code []byte) []byte {
	code = aliasInCode.ReplaceAllFunc(code, func(alias []byte) []byte {
		parts := aliasInCode.FindSubmatch(alias)
		number, _ := strconv.Atoi(string(parts[2])) // the pattern has only digits there
		before, key, after := string(parts[1]), `"`+n.keys[number]+`"`, string(parts[3])
		switch {
		case before == `"` && after == `"`:
			return []byte(key)
		case language != TypeScript || before == "'":
			return alias
		case before == "args?.":
			return []byte(before + "[" + key + "]" + after)
		default:
			return []byte(before + key + after)
		}
	})
	return markInCode.ReplaceAll(code, nil)
}
