package render

import (
	"context"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/render/chartkeys"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// Worker is the process in which templates and kustomize run.
type Worker = worker.Worker[job, result]

// NewWorker starts no process until something has to be rendered.
func NewWorker() *Worker { return worker.New[job, result]() }

// A worker takes over here rather than in main, so that a program needs no call for it, and none of its main runs.
func init() { worker.Serve(runJob) }

// job has one of its fields set.
type job struct {
	Templates *templatesJob
	Kustomize *kustomizeJob
	Keys      *keysJob
	Name      *nameJob
}

type result struct {
	// Printed holds what each template printed.
	Printed map[string]string
	// Generated is in the order of the calls.
	Generated []Generated
	// Resources are a kustomization's, as JSON.
	Resources [][]byte
	// Cacheable says that they depend on nothing but the job.
	Cacheable bool
	// Name is what a nameTemplate printed.
	Name string
	// Unknown are the keys of the values that a chart does not know.
	Unknown []chartkeys.Unknown
}

func runJob(j job, ask worker.Ask) (result, error) {
	switch {
	case j.Templates != nil:
		return j.Templates.run(ask)
	case j.Keys != nil:
		return j.Keys.run()
	case j.Name != nil:
		return j.Name.run()
	default:
		return j.Kustomize.run(ask)
	}
}

func (e Env) run(ctx context.Context, budget *worker.Budget, j job, answer worker.Answer) (result, error) {
	if e.Worker == nil {
		e.Worker = NewWorker()
		defer e.Worker.Close()
	}
	return e.Worker.Run(ctx, budget, j, answer)
}

func (e Env) budget(src config.Source) *worker.Budget {
	if e.Timeout == nil {
		return &worker.Budget{}
	}
	return &worker.Budget{Timeout: e.Timeout(src)}
}
