package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Growth is a StatefulSet's claim, and the size that it gets.
type Growth struct {
	Live *unstructured.Unstructured
	Size resource.Quantity
}

// ID identifies the claim.
func (g Growth) ID() object.ID { return object.IDOf(g.Live) }

// Grown returns the claim with its new size.
func (g Growth) Grown() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: withSize(g.Live.Object, g.Size)}
}

// Field is the change for the report.
func (g Growth) Field() report.Field {
	return report.Field{Path: pathOf(sizeKeys).String(), Old: textAt(g.Live.Object, sizeKeys...), New: g.Size.String()}
}

// claimError refuses the growth of a claim. Only a write for which repairs is true can change that.
type claimError struct {
	error
	repairs func(*Step) bool
}

func (e claimError) Unwrap() error { return e.error }

// planClaims finds the claims that are smaller than their templates will be, and has the server check their growth.
func (p *Planner) planClaims(ctx context.Context, step *Step, statefulSet *unstructured.Unstructured, changes []sizeChange) error {
	resize := &Resize{ClaimOwners: map[string]metav1.OwnerReference{}}
	step.Resize = resize
	all, err := p.Client.List(ctx, kube.Query{Kind: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), Namespace: step.Entry.Namespace})
	if kube.IsRBACForbidden(err) && !p.Writing {
		return p.onResizeError(step, err)
	} else if err != nil {
		return fmt.Errorf("list its claims, which a new size requires: %w", err)
	}
	var larger, foreign []object.ID
	for _, claim := range all {
		for _, owner := range claim.GetOwnerReferences() {
			if owner.UID == statefulSet.GetUID() {
				resize.ClaimOwners[claim.GetName()] = owner
			}
		}
		i := slices.IndexFunc(changes, func(change sizeChange) bool { return isClaimOf(claim, statefulSet, change.template) })
		if i < 0 || claim.GetDeletionTimestamp() != nil {
			continue
		}
		switch change, size := changes[i], sizeOf(claim); {
		case size.Cmp(change.to) > 0 && change.to.Cmp(change.from) < 0:
			larger = append(larger, object.IDOf(claim))
		case size.Cmp(change.to) >= 0:
		case hasOtherOwner(claim, statefulSet):
			foreign = append(foreign, object.IDOf(claim))
		default:
			resize.Claims = append(resize.Claims, Growth{claim, change.to})
		}
	}
	if len(foreign) > 0 {
		step.Warning = fmt.Sprintf("%s: %s does not grow with %s, since another manifest or controller has it; set its size there",
			step.Entry.Source, joinIDs(foreign), step.Entry.ID)
	}
	if len(larger) > 0 && !step.keepsData { // an undo names the claims from its journal
		step.Warning = CannotShrink(step.Entry.Source, larger)
	}
	for _, growth := range resize.Claims {
		if err := p.checkGrowth(ctx, step, growth); err != nil {
			return err
		}
	}
	return p.checkStorageQuotas(ctx, step.Entry.Namespace, resize.Claims)
}

// CannotShrink is the warning about claims that a rollback or an undo leaves as they are.
func CannotShrink(source string, claims []object.ID) string {
	return fmt.Sprintf("%s: %s cannot go back: a claim cannot shrink", source, joinIDs(claims))
}

func joinIDs(ids []object.ID) string {
	var names []string
	for _, id := range ids {
		names = append(names, id.String())
	}
	return strings.Join(names, ", ")
}

// sizeOf is what a claim asks for, or what its volume has if that is more.
func sizeOf(claim *unstructured.Unstructured) resource.Quantity {
	size, _ := quantityAt(claim.Object, sizeKeys...)
	if capacity, _ := quantityAt(claim.Object, "status", "capacity", "storage"); capacity.Cmp(size) > 0 {
		return capacity
	}
	return size
}

// isClaimOf reports whether a pod of the StatefulSet has the claim from that template, or had it before a scale-down.
// A name such as data-db-2024 does not show the latter, so it takes the labels that the controller gives its claims.
func isClaimOf(claim, statefulSet *unstructured.Unstructured, template string) bool {
	suffix, hasPrefix := strings.CutPrefix(claim.GetName(), template+"-"+statefulSet.GetName()+"-")
	ordinal, err := strconv.ParseInt(suffix, 10, 32)
	if !hasPrefix || err != nil || ordinal < 0 || strconv.FormatInt(ordinal, 10) != suffix {
		return false
	}
	first, _, _ := unstructured.NestedInt64(statefulSet.Object, "spec", "ordinals", "start")
	replicas, _, _ := unstructured.NestedInt64(statefulSet.Object, "spec", "replicas")
	selector, _, _ := unstructured.NestedStringMap(statefulSet.Object, "spec", "selector", "matchLabels")
	return first <= ordinal && ordinal < first+replicas || labels.SelectorFromSet(selector).Matches(labels.Set(claim.GetLabels()))
}

// hasOtherOwner reports whether a deployment declares the claim itself, or something other than the StatefulSet and its pods controls it.
func hasOtherOwner(claim, statefulSet *unstructured.Unstructured) bool {
	if owner := metav1.GetControllerOf(claim); owner != nil {
		return owner.UID != statefulSet.GetUID() && (owner.Kind != "Pod" || !strings.HasPrefix(owner.Name, statefulSet.GetName()+"-"))
	}
	return ownerOf(claim) != "" && slices.ContainsFunc(claim.GetManagedFields(), IsOurApply)
}

func (p *Planner) checkGrowth(ctx context.Context, step *Step, growth Growth) error {
	id, class := growth.ID(), textAt(growth.Live.Object, "spec", "storageClassName")
	if textAt(growth.Live.Object, "status", "phase") != string(corev1.ClaimBound) {
		return finalError{fmt.Errorf("%s cannot grow to %s, since it is not bound; run again once it is, "+
			"or scale the StatefulSet down until no pod uses the claim, and delete the claim", id, &growth.Size)}
	}
	_, err := p.Client.DryRunUpdate(ctx, growth.Live, growth.Grown())
	switch {
	case kube.IsResizeDenied(err):
		return claimError{
			fmt.Errorf("%s cannot grow to %s, since its StorageClass %q does not allow that; set allowVolumeExpansion on the class if its driver can expand volumes, "+
				"or set the size back: %w", id, &growth.Size, class, err),
			func(other *Step) bool {
				return other.Entry.Is("storage.k8s.io", "StorageClass") && other.Entry.Name == class && other.Object.Object["allowVolumeExpansion"] == true
			},
		}
	case kube.IsBuiltInAdmissionDenied(err):
		return limitError(id.Namespace, fmt.Errorf("%s cannot grow to %s; raise the limit, or choose a smaller size: %w", id, &growth.Size, err))
	}
	if err = p.onResizeError(step, err); err != nil {
		return fmt.Errorf("%s cannot grow to %s: %w", id, &growth.Size, err)
	}
	return nil
}

func limitError(namespace string, err error) error {
	return claimError{err, func(other *Step) bool {
		return other.Entry.Namespace == namespace && (other.Entry.Is("", "ResourceQuota") || other.Entry.Is("", "LimitRange"))
	}}
}

// checkStorageQuotas adds up the claims, which the server's dry runs check only one by one.
func (p *Planner) checkStorageQuotas(ctx context.Context, namespace string, claims []Growth) error {
	if len(claims) < 2 {
		return nil
	}
	quotas, err := p.Client.Typed.CoreV1().ResourceQuotas(namespace).List(ctx, metav1.ListOptions{})
	if kube.IsRBACForbidden(err) {
		return nil // the claims grow first, so a refusal leaves the StatefulSet as it is
	} else if err != nil {
		return fmt.Errorf("list the quotas of its claims: %w", err)
	}
	if err := exceededQuota(quotas.Items, claims); err != nil {
		return limitError(namespace, err)
	}
	return nil
}

func exceededQuota(quotas []corev1.ResourceQuota, claims []Growth) error {
	added := corev1.ResourceList{}
	for _, growth := range claims {
		ofClass := textAt(growth.Live.Object, "spec", "storageClassName") + ".storageclass.storage.k8s.io/" + string(corev1.ResourceRequestsStorage)
		requested, _ := quantityAt(growth.Live.Object, sizeKeys...)
		for _, name := range []corev1.ResourceName{corev1.ResourceRequestsStorage, corev1.ResourceName(ofClass)} {
			sum := added[name]
			sum.Add(growth.Size)
			sum.Sub(requested)
			added[name] = sum
		}
	}
	var errs []error
	for _, quota := range quotas {
		for name, more := range added {
			hard, limits := quota.Status.Hard[name]
			total := quota.Status.Used[name].DeepCopy()
			// A quota with a scope counts only some claims, which is left to the server.
			if total.Add(more); limits && quota.Spec.ScopeSelector == nil && total.Cmp(hard) > 0 {
				errs = append(errs, fmt.Errorf("its claims would bring %s to %s, and the ResourceQuota %q allows %s; raise the limit, or choose a smaller size",
					name, &total, quota.Name, &hard))
			}
		}
	}
	return errors.Join(errs...)
}
