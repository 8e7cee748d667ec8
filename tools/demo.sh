#!/bin/sh
# What `make demo` shows. The first argument is the kubeconfig of the local cluster that it has started.
set -eu
export KUBECONFIG="${1:?run this with make demo}"
export KUBECACHEDIR="${1%/*}/cache"
cd "$(dirname "$0")/../examples/demo"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

show kdeploy preview
show kdeploy up
show kubectl get deployments,statefulsets,greetings --namespace demo
printf '\nA second run finds nothing to change.\n'
show kdeploy up

printf '\nThe next example starts with a Pulumi project, whose outputs lead to the cluster and feed the other sources.\n'
cd ../bootstrap
CLUSTER_KUBECONFIG=$(kubectl config view --minify --flatten)
export CLUSTER_KUBECONFIG PULUMI_CONFIG_PASSPHRASE=example DB_PASSWORD=example-password
export KDEPLOY_VAR="state=${1%/*}/infra" PULUMI_HOME="${1%/*}/pulumi"
show kdeploy preview
show kdeploy up
show kdeploy output
show kdeploy preview
