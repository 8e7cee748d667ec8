// Package config describes a deployment: the types of cluster.yaml, and how
// files are loaded, merged and checked. A Config can also be built in code.
//
// Load and the types are for your program. The other functions and the methods
// serve kdeploy's own packages, and can change in any release.
package config

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// APIVersion is the version of the config format.
const APIVersion = "kdeploy/v1"

const (
	defaultTimeout = 10 * time.Minute
	defaultSettle  = 10 * time.Second
	defaultBackend = "kubernetes://kdeploy-system"
)

// Config is one deployment. In all of its types a zero field means the default.
type Config struct {
	APIVersion    string                  `json:"apiVersion,omitempty" doc:"The version of this format."`
	Name          string                  `json:"name,omitempty" doc:"The deployment's identity; a DNS label. Another name is another deployment."`
	Cluster       Cluster                 `json:"cluster,omitzero" doc:"The cluster to deploy to."`
	State         State                   `json:"state,omitzero" doc:"Where the deployment's state is kept."`
	CRDs          CRDs                    `json:"crds,omitzero" doc:"How CustomResourceDefinitions are applied."`
	Vars          map[string]any          `json:"vars,omitempty" doc:"Values for ${{ vars.NAME }}. --var NAME=VALUE overrides one."`
	SecretSources map[string]SecretSource `json:"secrets,omitempty" doc:"Where ${{ secret.NAME }} comes from: a store's address, or a command. Other names come from the environment."`
	Wait          *bool                   `json:"wait,omitempty" doc:"Whether to wait for readiness, for sources that do not say. Default: true."`
	Timeout       time.Duration           `json:"timeout,omitempty" doc:"The time limit of sources that set none, such as 90s or 15m. Default: 10m."`
	Settle        *time.Duration          `json:"settle,omitempty" doc:"How long a changed workload without a readiness probe must run without a restart, and how long a controller has to answer. 0s turns both off. Default: 10s."`
	Transforms    []Transform             `json:"transforms,omitempty" doc:"Transforms for every source. They run before a source's own."`
	Sources       []Source                `json:"sources,omitempty" doc:"What to deploy. Sources that do not need each other run in parallel."`
	Outputs       map[string]any          `json:"outputs,omitempty" doc:"What kdeploy output prints, such as ${{ outputs.db.host }}."`

	// Dir is the folder of the first config file, where cluster.lock lives. In
	// a Config built in code relative paths start here; empty is the working folder.
	Dir string `json:"-"`
	// Files are those that Load has merged, and Environment the one of Environments that it has chosen.
	Environments []string `json:"-"`
	Files        []string `json:"-"`
	Environment  string   `json:"-"`

	paths        []string
	lookupEnv    func(string) (string, bool)
	givenSecrets map[string]string
	sandbox      *sandbox.Sandbox
	parser       *expand.Parser
	undeclared   *undeclaredVars
	// hasEmptyEach lets a config have no source.
	hasEmptyEach bool
	warnings     []string
	inlineValues map[valuesFile]inlineValues
	// writtenValues holds each source's values with their positions.
	writtenValues map[string]*node
	positions     map[keyPath]position
	// scopes holds the variables as they were written: the config's under "", and each source's under its name.
	scopes  map[string]*scope
	secrets atomic.Value // of *secretSet; a mutex here would forbid copying a Config
}

// Cluster selects the cluster.
type Cluster struct {
	Context     string `json:"context,omitempty" doc:"The kubeconfig context. Default: the current one."`
	Kubeconfig  string `json:"kubeconfig,omitempty" doc:"A kubeconfig's text, such as ${{ outputs.infra.kubeconfig }}. --kubeconfig wins."`
	KubeVersion string `json:"kubeVersion,omitempty" doc:"The Kubernetes version for commands that run without a cluster, such as 1.34."`
}

// State says where the state is kept and how its secrets are encrypted.
type State struct {
	Backend         string `json:"backend,omitempty" doc:"kubernetes://NAMESPACE, file://, s3://, gs://, azblob:// or postgres://. Default: kubernetes://kdeploy-system."`
	SecretsProvider string `json:"secretsProvider,omitempty" doc:"Any of Pulumi's secrets providers, such as awskms://alias/deploy. Default: a passphrase."`
	History         int    `json:"history,omitempty" doc:"The number of revisions that are kept. Default: 10."`
}

// CRDs tunes how CustomResourceDefinitions are applied.
type CRDs struct {
	Shards int    `json:"shards,omitempty" doc:"The number of parallel stacks for CRDs. Default: chosen from the number of CRDs."`
	OnLoss string `json:"onLoss,omitempty" doc:"What a new schema that drops stored fields gets: refuse or warn. Default: refuse."`
}

// Source is a set of objects that is applied together, or a Pulumi stack. It has
// exactly one of Files, Kustomize, Chart, Pulumi, Program and StackRef.
type Source struct {
	Name      string `json:"name" doc:"The source's name; a DNS label, unique in the deployment."`
	Namespace string `json:"namespace,omitempty" doc:"The namespace of objects that name none."`

	Labels map[string]string `json:"labels,omitempty" doc:"Labels that -l selects the source by. They are not put on its objects."`
	Vars   map[string]any    `json:"vars,omitempty" doc:"Variables for this source and its substituted files. They hide the config's."`
	// Each has the key and the value of the item that Load has made the source from, for its substituted files.
	Each map[string]any `json:"-"`

	Files     []string `json:"files,omitempty" doc:"Files, folders, globs and http(s) URLs."`
	Kustomize string   `json:"kustomize,omitempty" doc:"A kustomization's folder or git URL."`

	Chart       string         `json:"chart,omitempty" doc:"./dir, ./file.tgz, oci://host/path, a git URL, or a name together with repo."`
	Repo        string         `json:"repo,omitempty" doc:"The URL of the chart's repository."`
	Version     string         `json:"version,omitempty" doc:"The chart's version. Always text: 1.10 is not 1.1."`
	Release     string         `json:"release,omitempty" doc:"The chart's release name. Default: the source's name."`
	ValuesFiles []string       `json:"valuesFiles,omitempty" doc:"Files of Helm values. Later ones win."`
	Values      map[string]any `json:"values,omitempty" doc:"Helm values. They win over valuesFiles, and null removes a default."`

	Pulumi string `json:"pulumi,omitempty" doc:"The folder of a Pulumi project."`
	// Program is a Pulumi project written inline. The project has the source's name, unless Stack gives another.
	Program  pulumi.RunFunc `json:"-"`
	Stack    string         `json:"stack,omitempty" doc:"The Pulumi project's stack. Default: the environment's name, else the deployment's."`
	Config   map[string]any `json:"config,omitempty" doc:"Pulumi config, over that of Pulumi.STACK.yaml."`
	StackRef string         `json:"stackRef,omitempty" doc:"ORGANIZATION/PROJECT/STACK: a Pulumi stack whose outputs are read."`
	Backend  string         `json:"backend,omitempty" doc:"The Pulumi backend of the stack. Default: the one in Pulumi.yaml, then a state.backend outside the cluster."`

	Outputs map[string]Output `json:"outputs,omitempty" doc:"Fields of live objects, for ${{ outputs.SOURCE.NAME }}."`

	Auth            Auth           `json:"auth,omitzero" doc:"Credentials for a remote source. Helm's and Docker's stored logins work without it."`
	Substitute      bool           `json:"substitute,omitempty" doc:"Expand ${{ }} expressions in this source's files and values files. Default: false."`
	Enabled         *bool          `json:"enabled,omitempty" doc:"false is the same as leaving the source out. Default: true."`
	CreateNamespace *bool          `json:"createNamespace,omitempty" doc:"Create the namespace if it is missing. Default: true."`
	Handover        Handover       `json:"handover,omitempty" doc:"true installs the source where it is absent, and then leaves it to another tool. helm also writes Helm's release record. Default: false."`
	Hooks           *bool          `json:"hooks,omitempty" doc:"Run the chart's hooks. Default: true."`
	Needs           []string       `json:"needs,omitempty" doc:"Sources that must be applied, healthy and through their hooks first. One that is disabled is no need."`
	Wait            *Wait          `json:"wait,omitempty" doc:"true, false, or a list that says when objects are ready. Default: the top-level wait."`
	Timeout         time.Duration  `json:"timeout,omitempty" doc:"The source's time limit, such as 90s or 15m. Default: the top-level timeout."`
	Settle          *time.Duration `json:"settle,omitempty" doc:"The source's own settle, such as 30s or 0s. Default: the top-level settle."`
	Transforms      []Transform    `json:"transforms,omitempty" doc:"Transforms for this source. They run after the top-level ones."`
}

// Output is a field of a live object. It is waited for, so a controller may make the object.
type Output struct {
	APIVersion string `json:"apiVersion,omitempty" doc:"The object's apiVersion, where the kind alone is ambiguous."`
	Kind       string `json:"kind" doc:"The object's kind."`
	Namespace  string `json:"namespace,omitempty" doc:"The object's namespace. Default: the source's."`
	Name       string `json:"name" doc:"The object's name."`
	Path       string `json:"path" doc:"The field, such as spec.clusterIP. A Secret's data is decoded, and stays secret."`
}

// Auth gives access to a remote source.
type Auth struct {
	Username  string `json:"username,omitempty" doc:"The user's name."`
	Password  string `json:"password,omitempty" doc:"A password or token, best given as ${{ secret.NAME }}."`
	CAFile    string `json:"caFile,omitempty" doc:"A PEM file of certificate authorities to trust."`
	PlainHTTP bool   `json:"plainHTTP,omitempty" doc:"Talk to an OCI registry without TLS. Default: false."`
}

// Wait says what a source waits for. The zero value is "wait: true", and Skip
// is "wait: false".
type Wait struct {
	Skip       bool        `json:"skip,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`
}

// Condition says when objects of a source are ready. It has at least one of Condition, Ready and Failed.
type Condition struct {
	Kind      string `json:"kind" doc:"The kind of the objects to wait for."`
	Name      string `json:"name,omitempty" doc:"The objects' name; a glob. Default: every object of the kind."`
	Condition string `json:"condition" doc:"The type of a status condition, such as Ready, on top of the usual readiness."`
	Ready     string `json:"ready,omitempty" doc:"CEL on the live object, self, in place of the usual readiness. \"true\" waits for nothing."`
	Failed    string `json:"failed,omitempty" doc:"CEL on the live object, self, that fails the source at once."`
}

// Transform is a built-in transform and its options. In a file it is a bare
// name, or a name with the options below it.
type Transform struct {
	Name    string            `json:"name"`
	Match   Match             `json:"match,omitzero" doc:"The objects to transform. Default: all."`
	Paths   []string          `json:"paths,omitempty" doc:"Field paths, such as spec.template.spec.containers[*].image."`
	Merge   map[string]any    `json:"merge,omitempty" doc:"A strategic or JSON merge patch."`
	JSON    []map[string]any  `json:"json,omitempty" doc:"The operations of an RFC 6902 patch."`
	Set     map[string]string `json:"set,omitempty" doc:"The keys and values to add."`
	Rewrite map[string]string `json:"rewrite,omitempty" doc:"Image prefixes, old: new."`
}

// Match selects the objects that match every field that is set.
type Match struct {
	Group     string            `json:"group,omitempty" doc:"The API group, such as apps, or core."`
	Kind      string            `json:"kind,omitempty" doc:"The kind, such as Deployment."`
	Name      string            `json:"name,omitempty" doc:"The name; a glob."`
	Namespace string            `json:"namespace,omitempty" doc:"The namespace."`
	Labels    map[string]string `json:"labels,omitempty" doc:"Labels that the object must carry."`
}

// GivenFiles are those of Files that Load was given, without the environment's.
func (c *Config) GivenFiles() []string { return c.paths }

// SourceTimeout is the time limit of s: its own, else the config's, else ten minutes.
func (c *Config) SourceTimeout(s Source) time.Duration {
	return cmp.Or(s.Timeout, c.Timeout, defaultTimeout)
}

// SourceSettle is the settle of s: its own, else the config's, else ten seconds.
func (c *Config) SourceSettle(s Source) time.Duration {
	return *cmp.Or(s.Settle, c.Settle, new(defaultSettle))
}

func (s Source) disabled() bool { return s.Enabled != nil && !*s.Enabled }
