#!/bin/sh
# Brings a cluster up to date, and is safe to run again.
#
#   ./bootstrap.sh CONTEXT [DOMAIN]
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ -z "$1" ]; then
  echo "usage: $0 CONTEXT [DOMAIN]" >&2
  exit 1
fi

# Every setting is also a variable, so that all commands below agree.
KDEPLOY_CONFIG="$(dirname -- "$0")/cluster.yaml"
KDEPLOY_CONTEXT="$1"
KDEPLOY_VAR="domain=${2:-example.com}"
export KDEPLOY_CONFIG KDEPLOY_CONTEXT KDEPLOY_VAR

code=0
kdeploy preview --detailed-exitcode || code=$?
case $code in
  0) ;;                  # nothing to do
  2) kdeploy up --yes ;; # returns once everything is ready
  *) exit "$code" ;;
esac

kdeploy status
