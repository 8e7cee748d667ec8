// Package fault ties errors to the sources that they concern.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

type sourceError struct {
	source string
	err    error
}

func (e sourceError) Error() string { return e.source + ": " + e.err.Error() }
func (e sourceError) Unwrap() error { return e.err }

// WithSource attributes err, or each of the errors joined in it, to a source, unless it has one.
func WithSource(source string, err error) error {
	if source == "" {
		return err
	}
	var all []error
	for _, one := range split(err) {
		if !errors.As(one, &sourceError{}) {
			one = sourceError{source, one}
		}
		all = append(all, one)
	}
	return errors.Join(all...)
}

// BySource groups the errors joined in err. Those of the whole run are under "".
func BySource(err error) map[string]error {
	grouped := map[string]error{}
	for _, one := range split(err) {
		source, _ := sourceOf(one)
		grouped[source] = errors.Join(grouped[source], one)
	}
	return grouped
}

// Prefix puts text before each of the errors joined in err.
func Prefix(text string, err error) error {
	var all []error
	for _, one := range split(err) {
		all = append(all, fmt.Errorf("%s%w", text, one))
	}
	return errors.Join(all...)
}

// Without leaves out those of the errors joined in err that are target.
func Without(err, target error) error {
	return errors.Join(slices.DeleteFunc(split(err), func(one error) bool { return errors.Is(one, target) })...)
}

// Distinct leaves out those of the errors joined in err that repeat an earlier one.
func Distinct(err error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(split(err), func(one error) bool {
		defer func() { seen[one.Error()] = true }()
		return seen[one.Error()]
	})...)
}

// List gives one problem for each of the errors joined in err.
func List(err error) []report.Problem {
	problems := []report.Problem{}
	for _, one := range split(err) {
		source, cause := sourceOf(one)
		problems = append(problems, report.Problem{Source: source, Message: cause.Error()})
	}
	return problems
}

// split undoes errors.Join. An error that only wraps several others stays whole.
func split(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, one := range joined.Unwrap() {
		all = append(all, split(one)...)
	}
	return all
}

// CatchPanic turns a panic in work into an error, so that the run can still save its state and release its lock.
func CatchPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %s; this is a bug in kdeploy, please report it", strings.Join(strings.Fields(fmt.Sprint(cause)), " "))
		}
	}()
	return work()
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }

// Is lets callers recognise a cause without exposing its unmasked text, as Unwrap would.
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

// Masked passes the text of each of the errors joined in err through mask.
func Masked(err error, mask func(string) string) error {
	return Map(err, func(_ string, one error) error { return maskedError{mask(one.Error()), one} })
}

// Map converts each of the errors joined in err, and keeps its source.
func Map(err error, convert func(source string, one error) error) error {
	var all []error
	for _, one := range split(err) {
		source, cause := sourceOf(one)
		all = append(all, WithSource(source, convert(source, cause)))
	}
	return errors.Join(all...)
}

func sourceOf(err error) (source string, cause error) {
	if attributed, ok := errors.AsType[sourceError](err); ok {
		return attributed.source, attributed.err
	}
	return "", err
}
