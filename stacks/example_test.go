package stacks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func ExampleUp() {
	stacks.Reexec() // first in main

	ctx := context.Background()
	cfg, err := config.Load(ctx, []string{"cluster.yaml"}, config.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := stacks.Up(ctx, cfg, stacks.Options{
		OnEvent: func(event report.Event) { log.Println(event.Unit, event.Stage, event.Message) },
		Confirm: func(plan *report.Report) bool { return plan.Summary.Delete < 10 },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Summary.Create, "created")
}

func ExampleValidate() {
	cfg := &config.Config{Name: "shop", Sources: []config.Source{{Name: "web", Files: []string{"missing.yaml"}}}}
	result, _ := stacks.Validate(context.Background(), cfg, stacks.Options{})
	for _, problem := range result.Errors {
		fmt.Println(problem.Source, "has a problem")
	}
	// Output: web has a problem
}
