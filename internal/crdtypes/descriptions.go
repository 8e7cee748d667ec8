package crdtypes

import (
	"reflect"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// member is a property of the type or resource with this token. With no property, it is the type or resource itself.
type member struct{ token, property string }

// descriptions are kept apart from the spec. Pulumi searches each for links with a new Markdown parser, when it binds the
// spec and whenever it prints one. A CRD has no such links, and the search doubles the time that an SDK takes.
type descriptions map[member]string

// addTo makes them the comments of the bound package.
func (d descriptions) addTo(pkg *schema.Package) {
	describe := func(token string, properties []*schema.Property) {
		for _, property := range properties {
			property.Comment = d[member{token, property.Name}]
		}
	}
	for _, resource := range pkg.Resources {
		resource.Comment = d[member{token: resource.Token}]
		describe(resource.Token, resource.Properties)
		describe(resource.Token, resource.InputProperties)
	}
	for _, typ := range pkg.Types {
		if object, ok := typ.(*schema.ObjectType); ok {
			object.Comment = d[member{token: object.Token}]
			describe(object.Token, object.Properties)
		}
	}
	skipLinkSearch(pkg)
}

// skipLinkSearch replaces a private field, since Pulumi has no option for it. With a version that lacks it, the search stays.
func skipLinkSearch(pkg *schema.Package) {
	field := reflect.ValueOf(pkg).Elem().FieldByName("interpretPulumiRefs")
	if field.Kind() != reflect.Func {
		return
	}
	noDiagnostics := reflect.Zero(field.Type().Out(1))
	unchanged := reflect.MakeFunc(field.Type(), func(args []reflect.Value) []reflect.Value { return []reflect.Value{args[0], noDiagnostics} })
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Set(unchanged)
}

// asComment drops what a compiler refuses even in a comment, such as a NUL or a byte-order mark, and what cannot be seen.
// It also disables the marks that Pulumi's generators and restoreKeys would act on.
func asComment(description string) string {
	visible := strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || unicode.IsGraphic(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		default:
			return -1
		}
	}, strings.ReplaceAll(description, "\r\n", "\n"))
	return strings.ReplaceAll(strings.ReplaceAll(visible, aliasMark, ""), "{{%", "{{ %")
}
