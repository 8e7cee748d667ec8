package ui

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Confirm prints the plan and asks. Only "y" or "yes" on a complete line
// agrees; the end of the input or of ctx refuses.
func (o *Output) Confirm(ctx context.Context, in io.Reader, plan *report.Report, question string) bool {
	if err := o.Plan(plan); err != nil {
		return false
	}
	if _, err := io.WriteString(o.w, "\n"+textLine(0, bold, targetOf(plan)+question).format(o.colored)+" [y/N] "); err != nil {
		return false
	}
	// A read cannot be cancelled, so after an interrupt this one ends with the process.
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		if answer, err := bufio.NewReader(in).ReadString('\n'); err == nil {
			answers <- strings.ToLower(strings.TrimSpace(answer))
		}
	}()
	select {
	case answer, answered := <-answers:
		if answered {
			return answer == "y" || answer == "yes"
		}
	case <-ctx.Done():
	}
	_, _ = io.WriteString(o.w, "\n")
	return false
}

// targetOf repeats where the plan goes, because its heading may have left the screen.
func targetOf(plan *report.Report) string {
	var target string
	if plan.Environment != "" {
		target = "Environment " + plan.Environment + ". "
	}
	switch {
	case plan.Cluster.Context != "" && plan.Cluster.Server != "":
		target += fmt.Sprintf("Context %s (%s). ", plan.Cluster.Context, plan.Cluster.Server)
	case plan.Cluster.Server != "":
		target += "Server " + plan.Cluster.Server + ". "
	case plan.Cluster.Context != "":
		target += "Context " + plan.Cluster.Context + ". "
	}
	return target
}
