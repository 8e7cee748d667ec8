package validate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	syntax "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kdeploy/kdeploy/internal/object"
)

// check validates an instance whose version has been compiled.
func (c *crd) check(ctx context.Context, o *object.Object) []fault {
	name := o.GroupVersionKind().Version
	if compiled := c.compiled[name]; compiled != nil {
		return compiled.check(ctx, o)
	}
	var served []string
	for _, version := range c.served() {
		served = append(served, version.name)
	}
	if slices.Contains(served, name) {
		return nil // The fault is the CRD's, and has been reported.
	}
	return []fault{{"apiVersion", fmt.Sprintf("the CRD %s does not serve %s; it serves %s",
		c.GetName(), name, cmp.Or(strings.Join(served, ", "), "no version"))}}
}

// check takes a copy of the object through the server's steps for a create.
func (s *versionSchema) check(ctx context.Context, o *object.Object) []fault {
	var content map[string]any
	if err := convert(o.Object, &content); err != nil {
		return []fault{{what: err.Error()}}
	}
	required := s.structural.ValueValidation != nil && slices.Contains(s.structural.ValueValidation.Required, "status")
	if !required {
		delete(content, "status")
	}
	faults := s.unknownFields(content)
	pruning.Prune(content, s.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structural)
	defaulting.Default(content, s.structural)
	if !required {
		delete(content, "status") // Its default may have brought it back.
	}

	if name := o.GetName(); name != "" && len(syntax.IsDNS1123Subdomain(name)) > 0 {
		faults = append(faults, fault{"metadata.name", "must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at both ends"})
	}
	errs := validation.ValidateCustomResource(nil, content, s.openAPI)
	errs = append(errs, objectmeta.Validate(nil, content, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, content)...)
	if s.rules != nil && !slices.ContainsFunc(errs, blocksRules) {
		broken, _ := s.rules.Validate(ctx, nil, s.structural, content, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	return append(faults, faultsOf(errs)...)
}

// unknownFields passes over those that hold null, since dropping them loses nothing.
func (s *versionSchema) unknownFields(content map[string]any) []fault {
	var faults []fault
	options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(object.WithoutNulls(content), s.structural, true, options) {
		faults = append(faults, fault{path, "unknown field: the CRD does not declare it; correct or remove it"})
	}
	return faults
}

// blocksRules is true of the errors after which the server runs no CEL rule,
// because rules rely on the schema's types and bounds.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// faultsOf keeps Kubernetes' words, less the second copy of the path.
func faultsOf(errs field.ErrorList) []fault {
	var faults []fault
	for _, err := range errs {
		f := fault{err.Field, err.ErrorBody()}
		if err.Type == field.ErrorTypeTypeInvalid {
			f.what = err.Detail
		}
		f.what = strings.Replace(f.what, f.path+" in body ", "", 1)
		if err.Field == (*field.Path)(nil).String() {
			f = fault{what: cmp.Or(err.Detail, f.what)}
			// A failed anyOf, oneOf or not has its path only in the text.
			if quoted, err := strconv.QuotedPrefix(f.what); err == nil && strings.HasPrefix(f.what, quoted+" must ") {
				f.path, _ = strconv.Unquote(quoted)
				f.what = f.what[len(quoted)+1:]
			}
		}
		faults = append(faults, f)
	}
	return faults
}
