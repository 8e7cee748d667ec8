package programs_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/programs"
)

// recorder is a mock engine that notes each resource's type, name and inputs.
type recorder struct {
	pulumi.MockResourceMonitor
	mu         sync.Mutex
	registered []string
}

func (r *recorder) NewResource(args pulumi.MockResourceArgs) (string, resource.PropertyMap, error) {
	inputs, err := json.Marshal(args.Inputs.Mappable())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.registered = append(r.registered, fmt.Sprintf("%s %s %s", args.TypeToken, args.Name, inputs))
	return args.Name, args.Inputs, err
}

func TestWhatTheProgramsRegister(t *testing.T) {
	for name, c := range map[string]struct {
		program pulumi.RunFunc
		want    []string
	}{
		"ConfigFile": {programs.ConfigFile("web", "web.yaml"), []string{`kubernetes:yaml/v2:ConfigFile web {"file":"web.yaml","skipAwait":true}`}},
		"Directory":  {programs.Directory("web", "overlay"), []string{`kubernetes:kustomize/v2:Directory web {"directory":"overlay","skipAwait":true}`}},
		"Chart":      {programs.Chart("web", "chart"), []string{`kubernetes:helm.sh/v4:Chart web {"chart":"chart","name":"kdeploy","skipAwait":true}`}},
		"CRDShard": {programs.CRDShard(map[string]string{"bees.example.com": "2", "ants.example.com": "1"}), []string{
			`kdeploy:index:CustomResourceDefinition ants.example.com {"digest":"1","name":"ants.example.com"}`,
			`kdeploy:index:CustomResourceDefinition bees.example.com {"digest":"2","name":"bees.example.com"}`,
		}},
	} {
		engine := &recorder{}
		if err := pulumi.RunErr(c.program, pulumi.WithMocks("project", "stack", engine)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if slices.Sort(engine.registered); !slices.Equal(engine.registered, c.want) {
			t.Errorf("%s registers %q, want %q", name, engine.registered, c.want)
		}
	}
}
