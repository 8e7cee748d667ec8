package kube

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// badShape starts the server's answer to an object that does not fit its schema.
const badShape = "failed to create typed"

// UnknownKindError says that the cluster does not serve a kind at a version.
type UnknownKindError struct{ schema.GroupVersionKind }

func (e UnknownKindError) Error() string {
	return fmt.Sprintf("the cluster does not serve %s in %s", e.Kind, e.GroupVersion())
}

// IsUnknownKind reports whether err is an UnknownKindError.
func IsUnknownKind(err error) bool { return errors.As(err, &UnknownKindError{}) }

// IsWebhookDown reports whether an admission or conversion webhook did not answer.
func IsWebhookDown(err error) bool {
	return mentions(err, "failed calling webhook") || mentions(err, "conversion webhook for")
}

// IsNamespaceNotReady reports whether a namespace is on its way out, or so new that it lacks its ServiceAccount.
func IsNamespaceNotReady(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || mentions(err, `serviceaccount "default" not found`)
}

// IsInvalid reports whether the server found fault with the object itself.
func IsInvalid(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		mentions(err, badShape) || IsAdmissionDenied(err)
}

// IsAdmissionDenied reports whether an admission webhook or policy refused.
func IsAdmissionDenied(err error) bool {
	return mentions(err, "denied the request") || mentions(err, "denied request") || mentions(err, "violates PodSecurity")
}

// IsBuiltInAdmissionDenied reports whether the server's own admission refused, as over a quota or a LimitRange.
func IsBuiltInAdmissionDenied(err error) bool {
	return apierrors.IsForbidden(err) && !IsRBACForbidden(err) && !IsNamespaceNotReady(err) && !IsAdmissionDenied(err) && !mentions(err, "attempting to grant RBAC")
}

// IsRBACForbidden reports whether RBAC refused, as opposed to admission.
func IsRBACForbidden(err error) bool { return apierrors.IsForbidden(err) && mentions(err, `" cannot `) }

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
