# docs/development.md describes these targets.

# Pulumi's YAML host requires Go 1.26.10 or later. The go command fetches this one, whichever is installed.
export GOTOOLCHAIN := go1.27.3

# Every new version string costs a link, so everyday builds name only a tag that they are exactly at.
VERSION := $(shell git describe --tags --exact-match --dirty 2>/dev/null || echo dev)
install dist: VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BINDIR = $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(shell go env GOPATH)/bin))

# Without the tag, kustomize imports Go's plugin package, which stops the linker from removing dead code.
# Without cgo the binary is static. Any other compiler flag would mean another cold build of the dependencies.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support
export CGO_ENABLED := 0
GO_BUILD = go build -buildvcs=false -ldflags "-s -w -X main.version=$(VERSION)"
PLUGIN = pulumi-resource-kdeploy
CLUSTER_TOOLS = kube-apiserver kube-controller-manager kube-scheduler kubectl etcd kwok
NODE_TOOLS = $(if $(filter Linux,$(shell uname)),kubelet kube-proxy)
TEST_TOOLS = $(CLUSTER_TOOLS) $(NODE_TOOLS) helm helmfile kustomize weed vault pulumi pulumi-language-yaml pulumi-resource-kubernetes python tsc
BENCH_TOOLS = $(CLUSTER_TOOLS) $(NODE_TOOLS) helm helmfile kustomize pulumi pulumi-resource-kubernetes

# Nothing that make starts can find the user's own cluster or state.
unexport $(filter-out KDEPLOY_CORPUS KDEPLOY_TEST_%,$(filter KDEPLOY_% PULUMI_% KUBERNETES_% HELM_KUBE%,$(.VARIABLES)))
override KUBECONFIG := /dev/null
override KDEPLOY_TEST_BINARY := $(CURDIR)/bin/kdeploy
override KDEPLOY_TEST_TOOLS := $(CURDIR)/.tools/bin
export KUBECONFIG KDEPLOY_TEST_BINARY KDEPLOY_TEST_TOOLS
ifneq ($(KDEPLOY_CORPUS),)
override KDEPLOY_CORPUS := $(or $(shell cd "$(KDEPLOY_CORPUS)" && pwd),$(error KDEPLOY_CORPUS is not a folder))
export KDEPLOY_CORPUS
endif

.PHONY: build tools test test-operators race soak vet lint demo cluster bench install dist

build:
	$(GO_BUILD) -o bin/kdeploy ./cmd/kdeploy
	ln -sf kdeploy bin/$(PLUGIN)

tools:
	sh tools/install.sh $(sort $(TEST_TOOLS) $(BENCH_TOOLS)) golangci-lint

# -count=1, because Go's test cache does not see a change in the binary under test.
# go test hides what a passing package prints, so the last line says if e2e/node is skipped, and why.
test: build
	sh tools/install.sh $(TEST_TOOLS)
	go test -count=1 -timeout 45m $(or $(ARGS),./...)
	@go run ./tools/cluster -report-skip

# One script at a time, since each takes down an API or a webhook that the whole cluster sees.
test-operators: build
	sh tools/install.sh $(CLUSTER_TOOLS) $(NODE_TOOLS) helm metrics-server cloudnative-pg helm-controller source-controller
	go mod download -C tools/flux github.com/fluxcd/helm-controller github.com/fluxcd/source-controller
	go mod download -C tools/operators sigs.k8s.io/metrics-server github.com/cloudnative-pg/cloudnative-pg
	KDEPLOY_TEST_NODE=required go test -count=1 -timeout 30m -parallel 1 ./e2e/node -operators -run TestOperators $(ARGS)

# Pulumi's generated Kubernetes SDK is a third of the build, so it is not optimized. It must be instrumented all the same:
# the linker may pick its copy of generic code such as sync.Map's, and without that code's synchronization races are reported that do not exist.
RACE = -race -gcflags='github.com/pulumi/pulumi-kubernetes/...=-N -l'

# Every package with tests that does not link Pulumi's engine, which would double the build.
# The e2e packages and compat only run other programs.
RACE_PACKAGES = $(shell go list -test -f '{{if eq .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}' ./... | \
	grep -v 'pulumi/pkg/v3/engine ' | sed -n 's/\.test .*//p' | grep -Ev '/(e2e|e2e/model|e2e/node|compat)$$')
race:
	sh tools/install.sh $(TEST_TOOLS)
	CGO_ENABLED=1 go test $(RACE) -count=1 -timeout 30m $(or $(ARGS),$(RACE_PACKAGES))

# The model test at length: SEEDS deployments of STEPS steps each from the seed SEED on, and then RACE_SEEDS more on a
# race-built binary. A count of 0 leaves that part out.
SEED = 101
SEEDS = 48
RACE_SEEDS = 3
STEPS = 40
MODEL_TEST = go test -count=1 -timeout 0 -v ./e2e/model -steps $(STEPS)
soak: build
	sh tools/install.sh $(CLUSTER_TOOLS) helm
ifneq ($(SEEDS),0)
	$(MODEL_TEST) -seed $(SEED) -seeds $(SEEDS)
endif
ifneq ($(RACE_SEEDS),0)
	CGO_ENABLED=1 $(GO_BUILD) $(RACE) -o bin/race/kdeploy ./cmd/kdeploy
	KDEPLOY_TEST_BINARY=$(CURDIR)/bin/race/kdeploy go test -count=1 ./e2e -run TestDeferredChartsArePlannedWhileOtherChartsFinish
	KDEPLOY_TEST_BINARY=$(CURDIR)/bin/race/kdeploy $(MODEL_TEST) -seed $$(($(SEED) + $(SEEDS))) -seeds $(RACE_SEEDS)
endif

vet:
	go build ./...
	go vet ./...

lint:
	sh tools/install.sh golangci-lint
	.tools/bin/golangci-lint run ./...

demo: build
	sh tools/install.sh $(CLUSTER_TOOLS)
	PATH="$(CURDIR)/bin:$(KDEPLOY_TEST_TOOLS):$$PATH" go run ./tools/cluster sh -c 'sh tools/demo.sh "$$KUBECONFIG"'

cluster:
	sh tools/install.sh $(CLUSTER_TOOLS) $(if $(filter -node,$(ARGS)),$(NODE_TOOLS))
	PATH="$(CURDIR)/bin:$(KDEPLOY_TEST_TOOLS):$$PATH" go run ./tools/cluster $(ARGS)

bench: build
	sh tools/install.sh $(BENCH_TOOLS) $(if $(NODE_TOOLS),metrics-server cloudnative-pg)
	go run ./tools/bench $(ARGS)

install: build
	mkdir -p "$(DESTDIR)$(BINDIR)"
	install -m 0755 bin/kdeploy "$(DESTDIR)$(BINDIR)/kdeploy"
	ln -sf kdeploy "$(DESTDIR)$(BINDIR)/$(PLUGIN)"

ARCHIVE = kdeploy_$(VERSION)_$(or $(GOOS),$(shell go env GOOS))_$(or $(GOARCH),$(shell go env GOARCH))
dist:
	mkdir -p dist/$(ARCHIVE)
	$(GO_BUILD) -o dist/$(ARCHIVE)/ ./cmd/kdeploy
	ln -sf kdeploy dist/$(ARCHIVE)/$(PLUGIN)
	cp LICENSE README.md dist/$(ARCHIVE)/
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)
	rm -r dist/$(ARCHIVE)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(ARCHIVE).tar.gz >$(ARCHIVE).tar.gz.sha256
