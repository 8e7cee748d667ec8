// Package config describes a deployment: the types of cluster.yaml, and how
// files are loaded, merged and checked. A Config can also be built in code.
package config

import "time"

// APIVersion is the version of the config format.
const APIVersion = "kdeploy/v1"

// Config is one deployment.
type Config struct {
	APIVersion string
	Name       string
	Cluster    Cluster
	State      State
	CRDs       CRDs
	Wait       *bool
	Timeout    time.Duration
	Transforms []Transform
	Sources    []Source
}

type Cluster struct{ Context, KubeVersion string }

type State struct{ Backend, SecretsProvider string }

type CRDs struct{ Shards int }

type Source struct {
	Name, Namespace                 string
	Files                           []string
	Kustomize                       string
	Chart, Repo, Version, Release   string
	ValuesFiles                     []string
	Values                          map[string]any
	Auth                            Auth
	Substitute                      bool
	Enabled, CreateNamespace, Hooks *bool
	Needs                           []string
	Wait                            *Wait
	Timeout                         time.Duration
	Transforms                      []Transform
}

type Auth struct {
	Username, Password, CAFile string
	PlainHTTP                  bool
}

type Wait struct {
	Skip       bool
	Conditions []Condition
}

type Condition struct{ Kind, Name, Condition string }

type Transform struct {
	Name    string
	Match   Match
	Paths   []string
	Merge   map[string]any
	JSON    []map[string]any
	Set     map[string]string
	Rewrite map[string]string
}

type Match struct {
	Group, Kind, Name, Namespace string
	Labels                       map[string]string
}
