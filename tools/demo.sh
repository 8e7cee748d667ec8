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
