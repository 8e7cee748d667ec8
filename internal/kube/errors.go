package kube

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// schemaMismatch starts the error of a server-side apply whose object does not fit the kind's schema.
const schemaMismatch = "failed to create typed"

// schemaError matches the errors of a server-side apply that meets an object which does not fit a schema, or a field
// manager whose API version has left the CRD. The server gives them the status 500 and no reason.
var schemaError = regexp.MustCompile(schemaMismatch + `|field not declared in schema|convert CR to an invalid group/version|: expected (string|numeric|boolean|list|map)\b`)

// UnknownKindError says that the cluster does not serve a kind at a version.
type UnknownKindError struct{ schema.GroupVersionKind }

func (e UnknownKindError) Error() string {
	return fmt.Sprintf("the cluster does not serve %s in %s", e.Kind, e.GroupVersion())
}

// Is holds whatever the kind.
func (UnknownKindError) Is(target error) bool { return target == UnknownKindError{} }

// IsUnknownKind reports whether err is an UnknownKindError, also one that has been masked.
func IsUnknownKind(err error) bool { return errors.Is(err, UnknownKindError{}) }

// IsWebhookDown reports whether an admission or conversion webhook did not answer.
func IsWebhookDown(err error) bool {
	return messageContains(err, "failed calling webhook") || messageContains(err, "conversion webhook for")
}

// IsNamespaceNotReady reports whether the object's namespace is terminating, or has no default ServiceAccount yet.
func IsNamespaceNotReady(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || messageContains(err, `serviceaccount "default" not found`)
}

// IsInvalid reports whether the server rejected the object's content: it fails validation, does not fit the
// schema, is too large, or is denied by admission. It covers more than apierrors.IsInvalid.
func IsInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		IsSchemaMismatch(err) || IsAdmissionDenied(err)
}

// IsSchemaMismatch reports whether a server-side apply failed because the object does not fit the schema of its
// API version, or of a version that one of its field managers used.
func IsSchemaMismatch(err error) bool {
	return apierrors.IsInternalError(err) && !IsWebhookDown(err) && schemaError.MatchString(err.Error())
}

// IsAdmissionDenied reports whether an admission webhook, a ValidatingAdmissionPolicy or Pod Security
// admission denied the request.
func IsAdmissionDenied(err error) bool {
	return messageContains(err, "denied the request") || messageContains(err, "denied request") || messageContains(err, "violates PodSecurity")
}

// IsBuiltInAdmissionDenied reports whether another of the API server's admission plugins, such as
// ResourceQuota or LimitRanger, denied the request.
func IsBuiltInAdmissionDenied(err error) bool {
	return apierrors.IsForbidden(err) && !IsRBACForbidden(err) && !IsNamespaceNotReady(err) && !IsAdmissionDenied(err) &&
		!IsWardenDenied(err) && !messageContains(err, "attempting to grant RBAC")
}

// IsResizeDenied reports whether a claim may not grow because of its StorageClass, or because it has none.
func IsResizeDenied(err error) bool {
	return apierrors.IsForbidden(err) && messageContains(err, "must support resize")
}

// IsRBACForbidden reports whether the user lacks an RBAC permission. Admission answers with 403 Forbidden too.
func IsRBACForbidden(err error) bool {
	return apierrors.IsForbidden(err) && messageContains(err, `" cannot `) && !IsWardenDenied(err)
}

// IsWardenDenied reports whether GKE's authorizer denied the request, as it does every write to a namespace that
// Google manages. The message starts like that of RBAC, but no Role helps.
func IsWardenDenied(err error) bool {
	return apierrors.IsForbidden(err) && messageContains(err, "GKE Warden authz")
}

func messageContains(err error, text string) bool {
	return err != nil && strings.Contains(err.Error(), text)
}

// IsQuotaExceeded reports whether a ResourceQuota has no room for the object.
func IsQuotaExceeded(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}
