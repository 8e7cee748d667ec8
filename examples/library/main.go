// This program deploys a config that it builds in code, with a transform of
// its own, to the current kubeconfig context. Run it from this folder:
//
//	go run .
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func main() {
	// A run starts this binary again as Pulumi's engine and provider. In those
	// processes Reexec does not return.
	stacks.Reexec()

	if err := deploy(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func deploy() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cfg := &config.Config{
		Name: "library-example",
		Sources: []config.Source{{
			Name:      "settings",
			Namespace: "library-example",
			Files:     []string{"manifest.yaml"},
		}},
	}
	result, err := stacks.Up(ctx, cfg, stacks.Options{
		Transforms: []stacks.Transform{{Name: "origin", Edit: annotateOrigin}},
		OnEvent:    printEvent,
	})
	if err != nil {
		return err
	}
	for _, change := range result.Changes {
		fmt.Println(change.Action, change.Object)
	}
	fmt.Printf("%d created, %d updated, %d unchanged\n", result.Summary.Create, result.Summary.Update, result.Summary.Same)
	return nil
}

// annotateOrigin records on each object the source that it came from.
func annotateOrigin(_ context.Context, source string, object *unstructured.Unstructured) error {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations["example.com/source"] = source
	object.SetAnnotations(annotations)
	return nil
}

func printEvent(event report.Event) {
	if event.Stage == report.StageDetail {
		return // the engine's own output
	}
	fmt.Fprintf(os.Stderr, "%-10s %s %s\n", event.Unit, event.Stage, event.Message)
}
