#!/bin/sh
# Puts the named programs into .tools/bin, as files or links.
#
# kwok, kwokctl and etcd are built from the module in pinned/, and metrics-server and cloudnative-pg from that in operators/.
# Flux's helm-controller and source-controller are built from the module in flux/.
# helm, pulumi and its YAML host are built from kdeploy's own module, at the versions that kdeploy links.
# python needs micromamba, and tsc npm. Any other program is taken from PATH, else installed with micromamba;
# without micromamba, kwokctl downloads the control plane and kubectl.
set -eu

kube_minor=34
kube_version=1.$kube_minor.3
linter_version=v2.16.0

checkout=$(cd "$(dirname "$0")/.." && pwd)
pinned=$checkout/tools/pinned
root=$checkout/.tools
bin=$root/bin
mkdir -p "$bin"

conda_package() {
	case $1 in
	kubelet | kube-proxy) echo "kubernetes-node=$kube_version" ;;
	kube-*) echo "kubernetes-server=$kube_version" ;;
	kubectl) echo "kubernetes-client=$kube_version" ;;
	weed) echo seaweedfs ;;
	*) echo "$1" ;;
	esac
}

# suits NAME PATH rejects versions that the cluster cannot work with.
suits() {
	supported="v1\.($((kube_minor - 1))|$kube_minor|$((kube_minor + 1)))\."
	case $1 in
	kube-* | kubelet) "$2" --version | grep -Eq "$supported" ;;
	kubectl) KUBECONFIG=/dev/null "$2" version --client | grep -Eq "$supported" ;;
	esac
}

# build NAME MODULE PACKAGE [LINKER FLAGS] builds again whenever the module's go.mod has changed.
build() {
	if [ -x "$bin/$1" ] && [ -z "$(find "$2/go.mod" -newer "$bin/$1")" ]; then
		return
	fi
	echo "building $1" >&2
	rm -f "$bin/$1"
	env -u GOOS -u GOARCH go build -C "$2" -ldflags "-s -w ${4-}" -o "$bin/$1" "$3"
}

linked_version() { go list -C "$checkout" -m -f '{{.Version}}' "$1"; }

# patch_module MODULE FILE SED_SCRIPT makes the module in the working folder use an edited copy of a dependency.
patch_module() {
	copy=./patched/$(basename "$1")
	go mod download "$1"
	cp -R "$(go list -m -f '{{.Dir}}' "$1")" "$copy"
	chmod -R u+w "$copy"
	sed "$3" "$copy/$2" >edited && mv edited "$copy/$2"
	go mod edit -replace "$1=$copy"
}

# Two edits let it compile at kdeploy's versions of Pulumi and k8s.io, which saves a second cold build of both.
build_stock_provider() (
	name=pulumi-resource-kubernetes module=$checkout/tools/stockprovider
	if [ -x "$bin/$name" ] && [ -z "$(find "$module/go.mod" -newer "$bin/$name")" ]; then return; fi
	rm -rf "$root/stockprovider" "${bin:?}/$name"
	cp -R "$module" "$root/stockprovider"
	cd "$root/stockprovider"
	mkdir patched
	patch_module github.com/pulumi/pulumi-kubernetes/provider/v4 pkg/gen/schema.go 's/Provider: pschema.ResourceSpec{/Provider: \&pschema.ResourceSpec{/'
	patch_module github.com/fluxcd/pkg/ssa normalize/normalize.go '/"k8s.io.api.autoscaling.v2beta2"/d; /case .hpav2beta2/,/o.Spec.Metrics = metrics/d'
	build "$name" . .
	rm -rf "$root/stockprovider"
)

# It reads no Go newer than the one that built it, so a downloaded binary may not do.
build_linter() {
	if [ -x "$bin/golangci-lint" ] && "$bin/golangci-lint" version | grep -qF "${linter_version#v} built with $(go env GOVERSION) "; then
		return
	fi
	echo "building golangci-lint" >&2
	rm -f "$bin/golangci-lint"
	GOBIN=$bin env -u GOOS -u GOARCH go install -ldflags "-s -w" "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$linter_version"
}

# Pulumi's SDK for Python is in the Go module of its SDK.
install_python() (
	cd "$checkout"
	if [ -x "$bin/python" ] || ! command -v micromamba >/dev/null; then return; fi
	echo "installing python with micromamba" >&2
	micromamba create --yes --quiet --prefix "$root/python" --override-channels --channel conda-forge \
		python=3.12 mypy grpcio 'protobuf<7' dill semver pyyaml debugpy packaging opentelemetry-api opentelemetry-sdk
	go mod download github.com/pulumi/pulumi/sdk/v3
	go list -m -f '{{.Dir}}/python/lib' github.com/pulumi/pulumi/sdk/v3 >"$root/python/lib/python3.12/site-packages/pulumi.pth"
	ln -sf ../python/bin/python "$bin/python"
)

install_tsc() (
	cd "$checkout"
	if [ -x "$bin/tsc" ] || ! command -v npm >/dev/null; then return; fi
	echo "installing tsc with npm" >&2
	version=$(linked_version github.com/pulumi/pulumi/sdk/v3)
	npm install --prefix "$root/node" --silent --no-audit --no-fund --ignore-scripts typescript@5 @types/node@20 "@pulumi/pulumi@${version#v}"
	ln -sf ../node/node_modules/typescript/bin/tsc "$bin/tsc"
)

install_with_micromamba() {
	packages=$(for name; do conda_package "$name"; done | sort -u)
	verb=create
	if [ -d "$root/conda/conda-meta" ]; then verb=install; fi
	echo "installing $* with micromamba" >&2
	# shellcheck disable=SC2086 # one word a package
	micromamba "$verb" --yes --quiet --prefix "$root/conda" --override-channels --channel conda-forge $packages ||
		return
	for name; do ln -sf "../conda/bin/$name" "$bin/$name"; done
}

# kwokctl downloads only while it creates a cluster, so this makes one and keeps its binaries.
download_with_kwokctl() (
	build kwokctl "$pinned" sigs.k8s.io/kwok/cmd/kwokctl
	echo "downloading Kubernetes $kube_version with kwokctl" >&2
	KWOK_WORKDIR=$(mktemp -d)
	export KWOK_WORKDIR KUBECONFIG="$KWOK_WORKDIR/kubeconfig" KUBECACHEDIR="$KWOK_WORKDIR/cache"
	trap '"$bin/kwokctl" delete cluster --kubeconfig "$KUBECONFIG"; rm -rf "$KWOK_WORKDIR"' EXIT
	trap 'exit 130' INT TERM
	cat >"$KWOK_WORKDIR/kwok.yaml" <<-EOF
		apiVersion: config.kwok.x-k8s.io/v1alpha1
		kind: KwokctlConfiguration
		options: {runtime: binary, bindAddress: 127.0.0.1, kubeVersion: v$kube_version}
	EOF
	"$bin/kwokctl" create cluster --kubeconfig "$KUBECONFIG" \
		--etcd-binary "$bin/etcd" --kwok-controller-binary "$bin/kwok"
	# With no kubectl on its PATH, kwokctl fetches that too.
	PATH=$KWOK_WORKDIR "$bin/kwokctl" kubectl version --client
	for name; do
		rm -f "$bin/$name"
		cp "$KWOK_WORKDIR/clusters/kwok/bin/$name" "$bin/$name"
	done
)

missing=
for name; do
	case $name in
	kwok) build kwok "$pinned" sigs.k8s.io/kwok/cmd/kwok ;;
	etcd) build etcd "$pinned" go.etcd.io/etcd/server/v3 ;;
	metrics-server) build "$name" "$checkout/tools/operators" sigs.k8s.io/metrics-server/cmd/metrics-server ;;
	cloudnative-pg) build "$name" "$checkout/tools/operators" github.com/cloudnative-pg/cloudnative-pg/cmd/manager ;;
	helm-controller | source-controller) build "$name" "$checkout/tools/flux" "github.com/fluxcd/$name" ;;
	helm) build helm "$checkout" helm.sh/helm/v4/cmd/helm ;;
	pulumi)
		build pulumi "$checkout" github.com/pulumi/pulumi/pkg/v3/cmd/pulumi \
			"-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(linked_version github.com/pulumi/pulumi/pkg/v3)"
		;;
	pulumi-language-yaml) build "$name" "$checkout" github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml ;;
	pulumi-resource-kubernetes) build_stock_provider ;;
	golangci-lint) build_linter ;;
	python | tsc) "install_$name" ;;
	*)
		if [ -x "$bin/$name" ]; then
			continue
		elif path=$(command -v "$name") && suits "$name" "$path"; then
			ln -sf "$path" "$bin/$name"
		else
			missing="$missing $name"
		fi
		;;
	esac
done
# shellcheck disable=SC2086 # one word a program
set -- $missing
if [ $# -eq 0 ]; then exit; fi
if command -v micromamba >/dev/null && install_with_micromamba "$@"; then exit; fi

kubernetes=
for name; do
	case $name in
	kube-apiserver | kube-controller-manager | kube-scheduler | kubectl) kubernetes="$kubernetes $name" ;;
	*) echo "$name is not installed, so what needs it cannot run; put it or micromamba on PATH" >&2 ;;
	esac
done
# shellcheck disable=SC2086 # one word a program
if [ -n "$kubernetes" ]; then download_with_kwokctl $kubernetes; fi
