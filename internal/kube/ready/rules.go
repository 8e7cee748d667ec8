package ready

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/predicate"
)

// Matches reports whether an entry of wait concerns the object.
func Matches(c config.Condition, id object.ID) bool {
	if !strings.EqualFold(c.Kind, id.Kind) {
		return false
	}
	matched, _ := path.Match(c.Name, id.Name) // a malformed glob matches nothing
	return c.Name == "" || matched
}

// OptsOut reports whether an entry of wait turns every check off for its objects.
func OptsOut(c config.Condition) bool {
	return strings.TrimSpace(c.Ready) == "true" && c.Condition == "" && c.Failed == ""
}

// rules are the entries of a source's wait, compiled.
type rules []rule

type rule struct {
	config.Condition
	// ready and failed are nil if the entry has no such expression.
	ready, failed *predicate.Predicate
	// invalid is set for an expression that an output has broken, since the config's checks find any other.
	invalid error
}

func compile(conditions []config.Condition) (all rules) {
	for _, c := range conditions {
		r := rule{Condition: c}
		if c.Ready != "" {
			r.ready, r.invalid = predicate.Compile(c.Ready)
		}
		if c.Failed != "" && r.invalid == nil {
			r.failed, r.invalid = predicate.Compile(c.Failed)
		}
		all = append(all, r)
	}
	return all
}

func (all rules) about(id object.ID) rules {
	return slices.DeleteFunc(slices.Clone(all), func(r rule) bool { return !Matches(r.Condition, id) })
}

// optOut wins over the other entries, so that one object can be taken out of an entry for its whole kind.
func (all rules) optOut(id object.ID) bool {
	return slices.ContainsFunc(all.about(id), func(r rule) bool { return OptsOut(r.Condition) })
}

// check returns a live object's status. It makes no request.
func (all rules) check(live *unstructured.Unstructured) Status {
	id := object.IDOf(live)
	if all.optOut(id) {
		return Status{Ready: true}
	}
	own := all.about(id)
	result := health(live)
	if slices.ContainsFunc(own, func(r rule) bool { return r.Ready != "" }) {
		result = observedByController(live)
	}
	// A status from before the latest change says nothing about that change.
	if isBehind(live) && len(own) > 0 && !result.Ready {
		return result
	}
	for _, r := range own {
		if reason := r.failure(live); reason != "" {
			return Status{Failed: true, Reason: reason}
		}
	}
	for _, r := range own {
		if result.Ready {
			result = r.readiness(live, result)
		}
	}
	return result
}

// failure says why the object has failed by this rule, or nothing.
func (r rule) failure(live *unstructured.Unstructured) string {
	if r.invalid != nil {
		return fmt.Sprintf("an expression of wait is not valid: %v", r.invalid)
	}
	if r.failed == nil {
		return ""
	}
	switch holds, err := r.failed.Holds(live); {
	case errors.Is(err, predicate.ErrNotBoolean):
		return fmt.Sprintf("correct the expression %s: %v", r.Failed, err)
	case holds:
		return explain(r.Failed+" is true", text(live, "status", "message"))
	}
	return ""
}

// readiness returns ifMet for an object that meets the rule.
func (r rule) readiness(live *unstructured.Unstructured, ifMet Status) Status {
	if r.Condition.Condition != "" {
		if reason := unmet(live, r.Condition.Condition); reason != "" {
			return Status{Reason: reason}
		}
	}
	if r.ready == nil {
		return ifMet
	}
	switch holds, err := r.ready.Holds(live); {
	case errors.Is(err, predicate.ErrNotBoolean):
		return Status{Failed: true, Reason: fmt.Sprintf("correct the expression %s: %v", r.Ready, err)}
	case err != nil:
		return Status{Reason: fmt.Sprintf("%s is not true yet: %v", r.Ready, err)}
	case !holds:
		return Status{Reason: explain(r.Ready+" is false", text(live, "status", "message"))}
	}
	return ifMet
}
