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

func TestAShardRegistersEachCRDAsANameAndADigest(t *testing.T) {
	engine := &recorder{}
	program := programs.CRDShard(map[string]string{"bees.example.com": "2", "ants.example.com": "1"})
	if err := pulumi.RunErr(program, pulumi.WithMocks("project", "stack", engine)); err != nil {
		t.Fatal(err)
	}
	want := []string{
		`kdeploy:index:CustomResourceDefinition ants.example.com {"digest":"1","name":"ants.example.com"}`,
		`kdeploy:index:CustomResourceDefinition bees.example.com {"digest":"2","name":"bees.example.com"}`,
	}
	if slices.Sort(engine.registered); !slices.Equal(engine.registered, want) {
		t.Errorf("it registers %q, want %q", engine.registered, want)
	}
}
