package main

import (
	"slices"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// withFlags returns a copy of the report whose messages name flags where they named the consents in stacks.Options.
func withFlags(r *report.Report) *report.Report {
	if r == nil {
		return nil
	}
	problem := func(p *report.Problem) { p.Message = consent.AsFlags(p.Message) }
	worded := *r
	worded.Errors = edited(r.Errors, problem)
	worded.Warnings = edited(r.Warnings, func(warning *string) { *warning = consent.AsFlags(*warning) })
	worded.Changes = edited(r.Changes, func(c *report.Change) { c.Reason = consent.AsFlags(c.Reason) })
	worded.Sources = edited(r.Sources, func(s *report.Source) { s.Message = consent.AsFlags(s.Message) })
	worded.Revisions = edited(r.Revisions, func(revision *report.Revision) { revision.Errors = edited(revision.Errors, problem) })
	worded.Rollback = withFlags(r.Rollback)
	return &worded
}

func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// callbacksWithFlags does the same for all that the callbacks receive.
func callbacksWithFlags(opts stacks.Options) stacks.Options {
	worded := opts
	if opts.OnEvent != nil {
		worded.OnEvent = func(event report.Event) {
			event.Message = consent.AsFlags(event.Message)
			opts.OnEvent(event)
		}
	}
	if opts.Confirm != nil {
		worded.Confirm = func(plan *report.Report) bool { return opts.Confirm(withFlags(plan)) }
	}
	if opts.OnPlan != nil {
		worded.OnPlan = func(plan *report.Report) { opts.OnPlan(withFlags(plan)) }
	}
	if opts.OnFailure != nil {
		worded.OnFailure = func(failed *report.Report) { opts.OnFailure(withFlags(failed)) }
	}
	return worded
}
