package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

// cloudPlugin is the name under which the test binary is a Pulumi provider. Its one resource, a Thing, is a file in the
// folder $CLOUD. A change of zone replaces it. Creating one waits while $CLOUD/hold exists, and fails while $CLOUD/fail does.
const cloudPlugin = "pulumi-resource-cloud"

const cloudSchema = `{"name": "cloud", "version": "1.0.0", "resources": {"cloud:index:Thing": {
	"inputProperties": {"zone": {"type": "string"}, "size": {"type": "string"}},
	"properties": {"zone": {"type": "string"}, "size": {"type": "string"}, "kubeconfig": {"type": "string"}}}},
	"functions": {"cloud:index:login": {"outputs": {"properties": {"kubeconfig": {"type": "string"}}}}}}`

type cloudProvider struct {
	pulumirpc.UnimplementedResourceProviderServer
}

func serveCloud() {
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(s *grpc.Server) error {
		pulumirpc.RegisterResourceProviderServer(s, cloudProvider{})
		return nil
	}})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.Port)
	// It ends with its engine, also with one that is killed.
	for engine := os.Getppid(); os.Getppid() == engine; {
		time.Sleep(100 * time.Millisecond)
	}
}

func inCloud(name string) string { return filepath.Join(os.Getenv("CLOUD"), name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (cloudProvider) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	return &pulumirpc.GetSchemaResponse{Schema: cloudSchema}, nil
}

func (cloudProvider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (cloudProvider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (cloudProvider) Check(_ context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{Inputs: request.News}, nil
}

func (cloudProvider) Diff(_ context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	differs := func(key string) bool { return request.Olds.AsMap()[key] != request.News.AsMap()[key] }
	switch {
	case differs("zone"):
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME, Replaces: []string{"zone"}}, nil
	case differs("size"):
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME, Stables: []string{"kubeconfig"}}, nil
	default:
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}, nil
	}
}

func withKubeconfig(properties *structpb.Struct) *structpb.Struct {
	text, _ := os.ReadFile(inCloud("kubeconfig")) // most tests have none
	all := &structpb.Struct{Fields: map[string]*structpb.Value{"kubeconfig": structpb.NewStringValue(string(text))}}
	for key, value := range properties.GetFields() {
		all.Fields[key] = value
	}
	return all
}

func (cloudProvider) Create(_ context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	if exists(inCloud("fail")) {
		return nil, errors.New("the cloud is out of things")
	}
	id := request.Name + "-" + rand.Text() + ".thing"
	if err := os.WriteFile(inCloud(id), nil, 0o600); err != nil {
		return nil, err
	}
	for exists(inCloud("hold")) {
		time.Sleep(20 * time.Millisecond)
	}
	return &pulumirpc.CreateResponse{Id: id, Properties: withKubeconfig(request.Properties)}, nil
}

// Read takes an ID in any folder, as clouds take several spellings. What it imports is in the zone east.
func (cloudProvider) Read(_ context.Context, request *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	if len(request.Properties.GetFields()) == 0 {
		request.Inputs = &structpb.Struct{Fields: map[string]*structpb.Value{"zone": structpb.NewStringValue("east")}}
		request.Properties = request.Inputs
	}
	return &pulumirpc.ReadResponse{Id: filepath.Base(request.Id), Properties: request.Properties, Inputs: request.Inputs}, nil
}

// Invoke is the function login, whose kubeconfig is another each time.
func (cloudProvider) Invoke(context.Context, *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	result := withKubeconfig(nil)
	result.Fields["kubeconfig"] = structpb.NewStringValue(result.Fields["kubeconfig"].GetStringValue() + "\n# " + rand.Text())
	return &pulumirpc.InvokeResponse{Return: result}, nil
}

func (cloudProvider) Update(_ context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	return &pulumirpc.UpdateResponse{Properties: withKubeconfig(request.News)}, nil
}

func (cloudProvider) Delete(_ context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, os.Remove(inCloud(request.Id))
}

// cloud is a project whose Pulumi programs have the provider and a passphrase.
type cloud struct {
	*project
	things, plugins string
}

func (p *project) withCloud() cloud {
	c := cloud{p, p.t.TempDir(), p.t.TempDir()}
	self, err := os.Executable()
	must(p.t, err)
	must(p.t, os.Symlink(self, filepath.Join(c.plugins, cloudPlugin)))
	p.env = append(p.env, "CLOUD="+c.things, "PATH="+c.plugins, "PULUMI_CONFIG_PASSPHRASE=correct horse", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true")
	return c
}

// set writes one of the cloud's control files. The result removes it.
func (c cloud) set(name, content string) (unset func()) {
	must(c.t, os.WriteFile(filepath.Join(c.things, name), []byte(content), 0o600))
	return func() { must(c.t, os.Remove(filepath.Join(c.things, name))) }
}

// names lists the things that exist.
func (c cloud) names() string {
	files, err := filepath.Glob(filepath.Join(c.things, "*.thing"))
	must(c.t, err)
	for i, file := range files {
		files[i], _, _ = strings.Cut(filepath.Base(file), "-")
	}
	slices.Sort(files)
	return strings.Join(files, " ")
}

// program is a YAML project. A line that starts with a dash is a Thing, as "- name: {properties}".
func program(name string, lines ...string) string {
	text, resources := "name: "+name+"\nruntime: yaml\n", ""
	for _, line := range lines {
		if thing, isThing := strings.CutPrefix(line, "- "); isThing {
			name, properties, _ := strings.Cut(thing, ": ")
			resources += fmt.Sprintf("  %s: {type: 'cloud:index:Thing', properties: %s}\n", name, properties)
		} else {
			text += line + "\n"
		}
	}
	if resources != "" {
		text += "resources:\n" + resources
	}
	return text
}
