// Package fault keeps a run's errors as a list of problems, each with the source that it concerns.
package fault

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// list holds independent problems. It is never empty, and none of its items is a list.
type list struct{ items []error }

func (l *list) Error() string   { return errors.Join(l.items...).Error() }
func (l *list) Unwrap() []error { return l.items }

// Join returns one list of all the problems in errs, or nil if there are none.
func Join(errs ...error) error {
	var items []error
	for _, err := range errs {
		items = append(items, split(err)...)
	}
	if len(items) == 0 {
		return nil
	}
	return &list{items}
}

// standardJoin is the type that errors.Join returns.
var standardJoin = reflect.TypeOf(errors.Join(errors.ErrUnsupported))

// isList also accepts the result of errors.Join, which has no text of its own. Any other error may have
// some, so it counts as one problem, however many errors it wraps.
func isList(err error) bool {
	_, ours := err.(*list) //nolint:errorlint // what wraps a list is not a list
	return ours || reflect.TypeOf(err) == standardJoin
}

// split returns the problems in err, in a new slice.
func split(err error) (items []error) {
	if err == nil {
		return nil
	}
	if !isList(err) {
		return []error{err}
	}
	for _, item := range err.(interface{ Unwrap() []error }).Unwrap() { //nolint:errorlint // isList has checked the type
		items = append(items, split(item)...)
	}
	return items
}

// List returns the problems in err for a report.
func List(err error) []report.Problem {
	problems := []report.Problem{}
	for _, one := range split(err) {
		source, cause := sourceOf(one)
		problems = append(problems, report.Problem{Source: source, Message: cause.Error()})
	}
	return problems
}

// Map converts each problem in err. The result keeps the problem's source.
func Map(err error, convert func(source string, one error) error) error {
	items := split(err)
	for i, one := range items {
		source, cause := sourceOf(one)
		items[i] = WithSource(source, convert(source, cause))
	}
	return Join(items...)
}

// Prefix puts text before the message of each problem in err, and after its source.
func Prefix(text string, err error) error {
	return Map(err, func(_ string, one error) error { return fmt.Errorf("%s%w", text, one) })
}

// Without drops the problems in err that are target. A problem that wraps a list stays if another error is in that list.
func Without(err, target error) error {
	return Join(slices.DeleteFunc(split(err), func(one error) bool {
		for inner := one; inner != nil; inner = errors.Unwrap(inner) {
			if isList(inner) && Without(inner, target) != nil {
				return false
			}
		}
		return errors.Is(one, target)
	})...)
}

// Distinct drops the problems in err that have the same text as an earlier one.
func Distinct(err error) error {
	var items []error
	seen := map[string]bool{}
	for _, one := range split(err) {
		if text := one.Error(); !seen[text] {
			seen[text] = true
			items = append(items, one)
		}
	}
	return Join(items...)
}

// Masked passes the message of each problem in err through mask.
func Masked(err error, mask func(string) string) error {
	return Map(err, func(_ string, one error) error { return maskedError{mask(one.Error()), one} })
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }

// Is lets callers recognise a cause without exposing its unmasked text, as Unwrap would.
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }
