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
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kdeploy/kdeploy/internal/object"
)

// check validates an instance whose version has been compiled.
func (c *crd) check(ctx context.Context, o *object.Object) []violation {
	name := o.GroupVersionKind().Version
	if compiled := c.compiled[name]; compiled != nil {
		return compiled.check(ctx, o)
	}
	var served []string
	for _, version := range c.served() {
		served = append(served, version.name)
	}
	if slices.Contains(served, name) {
		return nil // The CRD's schema is invalid, which has been reported.
	}
	return []violation{{"apiVersion", fmt.Sprintf("the CRD %s does not serve %s; it serves %s",
		c.GetName(), name, cmp.Or(strings.Join(served, ", "), "no version"))}}
}

// check prunes, defaults and validates a copy of the object, as the API server does on create.
func (s *versionSchema) check(ctx context.Context, o *object.Object) []violation {
	var content map[string]any
	if err := convert(o.Object, &content); err != nil {
		return []violation{{message: err.Error()}}
	}
	required := s.structural.ValueValidation != nil && slices.Contains(s.structural.ValueValidation.Required, "status")
	if !required {
		delete(content, "status")
	}
	violations := s.unknownFields(content)
	if name := o.GetName(); name != "" && len(utilvalidation.IsDNS1123Subdomain(name)) > 0 {
		violations = append(violations, violation{"metadata.name", "must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at both ends"})
	}
	return append(violations, violationsOf(s.validate(ctx, content, required))...)
}

// validate prunes and defaults content in place first.
func (s *versionSchema) validate(ctx context.Context, content map[string]any, withStatus bool) field.ErrorList {
	pruning.Prune(content, s.structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structural)
	defaulting.Default(content, s.structural)
	if !withStatus {
		delete(content, "status") // Its default may have brought it back.
	}
	errs := validation.ValidateCustomResource(nil, content, s.openAPI)
	errs = append(errs, objectmeta.Validate(ctx, nil, content, s.structural, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, s.structural, content)...)
	if s.rules != nil && !slices.ContainsFunc(errs, preventsCEL) {
		broken, _ := s.rules.Validate(ctx, nil, s.structural, content, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	return errs
}

// unknownFields reports the fields that the schema lacks. It skips null ones, since
// pruning them loses nothing.
func (s *versionSchema) unknownFields(content map[string]any) []violation {
	var violations []violation
	options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	for _, path := range pruning.PruneWithOptions(object.WithoutNulls(content), s.structural, true, options) {
		violations = append(violations, violation{path, "unknown field: the CRD does not declare it; correct or remove it"})
	}
	return violations
}

// preventsCEL is true of the errors after which the server runs no CEL rule,
// because rules rely on the schema's types and bounds.
func preventsCEL(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// violationsOf keeps Kubernetes' messages, but removes the field path that they repeat.
func violationsOf(errs field.ErrorList) []violation {
	var violations []violation
	for _, err := range errs {
		f := violation{err.Field, err.ErrorBody()}
		if err.Type == field.ErrorTypeTypeInvalid {
			f.message = err.Detail
		}
		f.message = strings.Replace(f.message, f.path+" in body ", "", 1)
		if err.Field == (*field.Path)(nil).String() {
			f = violation{message: cmp.Or(err.Detail, f.message)}
			// A failed anyOf, oneOf or not has its path only in the text.
			if quoted, err := strconv.QuotedPrefix(f.message); err == nil && strings.HasPrefix(f.message, quoted+" must ") {
				f.path, _ = strconv.Unquote(quoted)
				f.message = f.message[len(quoted)+1:]
			}
		}
		violations = append(violations, f)
	}
	return violations
}
