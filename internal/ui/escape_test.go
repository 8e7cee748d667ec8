package ui

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// specialCharacters holds what terminals, CI logs and Markdown would each act on.
const specialCharacters = "::error::a\x1b[2J\r\a\u009b\u202e\u2028\x7f\n \u00a0::warning::b ##[group]c ###vso[task.x] ##teamcity[d]\n" +
	"```\n`````\n~~~\n| e | <b>f</b> @someone [g](h) `\n# i"

// reportWith has text in every place where users' text can be.
func reportWith(text string) *report.Report {
	object := report.Object{Source: text, Kind: text, Namespace: text, Name: text}
	fields := []report.Field{
		{Path: text, Old: text, New: text + "\nmore", Transform: text},
		{Path: "spec.image", Old: "a/" + text, New: "b/" + text},
		{Path: "map", New: map[string]any{text: text}},
	}
	r := reportOf(
		report.Change{Action: report.Update, Object: object, Reason: text, Fields: fields},
		report.Change{Action: report.Replace, Object: object, Reason: text},
		report.Change{Action: report.Create, Object: report.Object{Source: text, APIVersion: "rbac.authorization.k8s.io/v1", Kind: "RoleBinding", Name: text},
			Body: map[string]any{"roleRef": map[string]any{"name": text}, "subjects": []any{map[string]any{"name": text}}}})
	r.Deployment = text
	r.Hooks = []report.Hook{{Object: object, Event: text}}
	r.Hidden = []report.Hidden{{Object: object, Fields: fields}}
	r.Sources = []report.Source{{Name: text, Message: text, Notes: text, Chart: report.Chart{Name: text, Version: text, Previous: text}}}
	r.Impact = []report.Impact{{Type: report.Restart, Object: object, Reason: text}, {Type: report.Restart, Object: object, Reason: text}}
	r.Tests = []report.Test{{Object: object, Log: text}}
	r.Warnings = []string{text}
	r.Errors = []report.Problem{{Source: text, Message: text}}
	r.LastRun = &report.Run{By: text}
	return r
}

func TestUsersTextSteersNoTerminalAndNoCILog(t *testing.T) {
	forbidden := regexp.MustCompile(`(?m)[\x00-\x09\x0b-\x1f\x{7f}-\x{9f}\x{202e}\x{2028}]|^[ \x{a0}]*::|##\w*\[`)
	for name, view := range map[string]func(*Output, *report.Report) error{
		"plan": (*Output).Plan, "result": result, "status": (*Output).Status, "markdown": (*Output).Markdown,
		"problems": func(o *Output, r *report.Report) error { return o.Problems(r.Errors) },
		"say":      func(o *Output, r *report.Report) error { return o.Message(r.Deployment) },
		"json":     func(o *Output, r *report.Report) error { return JSON(o.w, r) },
		"progress": func(o *Output, _ *report.Report) error {
			p := o.Progress()
			defer p.Close()
			for _, stage := range []report.Stage{report.StageWarning, report.StageDetail, report.StageProblem, report.StageApplying, report.StageFailed} {
				p.Event(report.Event{Unit: specialCharacters, Stage: stage, Message: specialCharacters})
			}
			return nil
		},
	} {
		for _, verbose := range []bool{false, true} {
			got := printed(t, view, reportWith(specialCharacters), verbose)
			wantParts(t, got, "@someone")
			if found := forbidden.FindString(got); found != "" {
				t.Errorf("%s lets %q through:\n%q", name, found, got)
			}
		}
	}
}

func TestJSONDecodesToTheOriginalText(t *testing.T) {
	var text strings.Builder
	want := reportWith(specialCharacters + `\##[`)
	if err := JSON(&text, want); err != nil {
		t.Fatal(err)
	}
	var got report.Report
	if err := json.Unmarshal([]byte(text.String()), &got); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(&got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
