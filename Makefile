export CGO_ENABLED := 0

VERSION := $(shell awk '$$1 == "appVersion:" {gsub(/"/, "", $$2); print $$2}' charts/holdfast/Chart.yaml)
LDFLAGS := -s -w
INSTALL := tests/tools/install
TOOLS = $(shell $(INSTALL) --dir)
CLUSTER := tests/cluster/cluster

TEST_TOOLS := postgres14 postgres15 postgres16 postgres17 postgres18 seaweedfs fake-gcs-server azurite age pgbouncer \
  mysql8.0 mysql8.4 mysql9 mariadb kubernetes helm chart-testing registry prometheus
# The images that `make up` readies for pods.
IMAGES ?= postgres:16 postgres:17 mysql:8.4 mysql:9 mariadb:10.11 pgbouncer:debian chrislusf/seaweedfs:4.18
# More flags for `go test`, such as TESTFLAGS='-run Drift -v'.
TESTFLAGS ?=
# `make lint` runs go vet. The part of it that `go test` would run again takes minutes on a new machine.
GOTEST := go test -vet=off
# This only ends a run that hangs. It is several times what a slow machine needs.
TIMEOUT := 90m
# The race detector slows compression tenfold, so of the tests with servers it gets those that run goroutines side by side.
RACE_PACKAGES := ./src/internal/store/... ./src/internal/controller/database
RACE_BACKUP_TESTS := Concurrent|Queued|ATruncate|RunThatWaits|SecondRun|ConnectionLimit|LargeTable|SplitOnAnyKey|RejectedObjects|EndsThem|AcceptingLoss
RACE_ARCHIVE_TESTS := OneTableComesBack|ARunStandsIn|AnUnloggedWrite
FUZZTIME ?= 30s
# The engines that `make chaos` runs for, how many faults it injects into each, how many moments it restores from an
# archive, and the seed that picks them.
ENGINE ?= postgres mysql
FAULTS ?= 30
MOMENTS ?= 100
SEED ?= 1
E2E = $(GOTEST) -count 1 -exec '"$(CURDIR)/$(CLUSTER)" exec' ./tests/e2e
# These have the build tag chaos, and so are no part of `make e2e`.
LONG_TESTS = $(shell grep -l 'go:build e2e && chaos' tests/e2e/*.go | xargs grep -ho '^func Test[A-Za-z0-9]*' | cut -c6- | paste -sd'|' -)
# These inject faults, which kind does not allow.
NATIVE_TESTS := ^Test(Chaos|CutOff)
ON_KIND = $(filter kind,$(shell $(CLUSTER) type))
NATIVE_ONLY := faults can be injected only on the native cluster, and this is kind
# The cases that `make bench` runs, as for `go test -run`; the share of the full data; and the runs behind a median.
BENCH ?= .
SCALE ?= 1
RUNS ?= 5
# The entry in tests/tools/versions that `make distcheck` upgrades from.
LAST_RELEASE := holdfast0.1.0
# What a release is built for, and where it is pushed.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
REGISTRY ?= ghcr.io/holdfast-db
RELEASE = VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' PLATFORMS='$(PLATFORMS)' REGISTRY='$(REGISTRY)' .ci/release

.PHONY: help demo unit test race fuzz up down e2e chaos bench build lint generate verify tools version dist distcheck vulncheck scan publish sign
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / {printf "  %-9s %s\n", $$1, $$2}' Makefile

demo: ## Show a Database, a verified backup, a dropped table brought back to a moment, and a failover on a local cluster
	@tests/cluster/demo

unit: ## Run the tests that need no server and no installed program
	$(GOTEST) -short ./... $(TESTFLAGS)

test: ## Run the unit, API server, chart and real-server tests; needs no root and no cluster
	@$(INSTALL) $(TEST_TOOLS)
	$(GOTEST) -timeout $(TIMEOUT) ./... $(TESTFLAGS)

race: export CGO_ENABLED := 1
race: ## Run the unit tests, and those with servers that are about concurrency, under the race detector; needs a C compiler
	@$(INSTALL) $(TEST_TOOLS)
	$(GOTEST) -race -short -timeout $(TIMEOUT) ./src/... $(TESTFLAGS)
	$(GOTEST) -race -timeout $(TIMEOUT) $(RACE_PACKAGES) $(TESTFLAGS)
	$(GOTEST) -race -timeout $(TIMEOUT) ./src/internal/backup -run '$(RACE_BACKUP_TESTS)' $(TESTFLAGS)
	GORACE=halt_on_error=1 $(GOTEST) -race -timeout $(TIMEOUT) ./src/cmd/holdfast -run '$(RACE_ARCHIVE_TESTS)' $(TESTFLAGS)

fuzz: ## Run each parser's fuzz target for FUZZTIME
	@set -e; grep -rE --include '*_test.go' -o '^func Fuzz[A-Za-z]+' src | while IFS=': ' read -r file _ name; do \
	  go test "./$${file%/*}" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME); done

up: ## Start a local cluster with Holdfast installed, or update the one that runs
	@$(CLUSTER) up $(IMAGES)
	@echo "cluster: ready; bin/kubectl and bin/helm talk to it, and \"make down\" removes it"

down: ## Remove the local cluster and its data
	@$(CLUSTER) down

e2e: up build ## Run the end-to-end tests on the local cluster, which stays up
	$(if $(ON_KIND),@tests/cluster/kind/driver route)
	@$(INSTALL) chart-testing prometheus
	$(if $(ON_KIND),@echo 'e2e: leaving out $(NATIVE_TESTS): $(NATIVE_ONLY)')
	$(E2E) -tags e2e -parallel 3 -timeout $(TIMEOUT) $(if $(ON_KIND),-skip '$(NATIVE_TESTS)') $(TESTFLAGS)

chaos: ## On three nodes, break a Database of each ENGINE FAULTS times, and run the long cluster tests; native cluster only
	$(if $(ON_KIND),$(error $(NATIVE_ONLY)))
	@$(INSTALL) flux postgres17 seaweedfs
	@$(CLUSTER) start && $(CLUSTER) workers 3
	@$(MAKE) --no-print-directory up
	$(if $(TESTFLAGS),,go test -count 1 -timeout 0 -v ./src/cmd/holdfast -run RandomMoments -moments $(MOMENTS) -seed $(SEED))
	$(E2E) -tags e2e,chaos -parallel 1 -timeout 0 -v -run '^(TestChaos|$(LONG_TESTS))' -engines '$(ENGINE)' -faults $(FAULTS) -seed $(SEED) $(TESTFLAGS)

bench: build ## Time Holdfast against the stock tools, and append the tables to bin/bench.md; wants a quiet machine
	@$(INSTALL) postgres15 postgres18 pgbackrest mysql8.4 mydumper age seaweedfs time kubernetes helm
	go test -tags bench -count 1 -timeout 0 -v ./tests/bench -run '$(value BENCH)' -scale $(SCALE) -runs $(RUNS) $(TESTFLAGS)

build: ## Build holdfast, its links for kubectl, and holdfast-operator into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ ./src/cmd/...
	ln -sf holdfast bin/kubectl-holdfast
	ln -sf holdfast bin/kubectl_complete-holdfast

# golangci-lint caches findings by content but with their paths, and reads the //nolint lines from those paths. With
# a cache that checkouts share, one that has been removed fails the others.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Run go vet and golangci-lint on all code, and actionlint on the workflows
	@$(INSTALL) golangci-lint actionlint
	PATH="$(TOOLS)/actionlint/bin:$$PATH" actionlint
	go vet -tags e2e,chaos,bench,release ./...
	"$(TOOLS)/golangci-lint/bin/golangci-lint" run ./...

generate: ## Regenerate the deep-copy code, the chart's CRDs, RBAC, schema and README, docs/reference/fields.md, the plot, kustomize/ and deploy/
	@$(INSTALL) controller-gen helm yq
	PATH="$(TOOLS)/controller-gen/bin:$$PATH" charts/generate
	PATH="$(TOOLS)/helm/bin:$(TOOLS)/yq/bin:$$PATH" deploy/generate
	go run ./tests/bench/plot <docs/performance.md >docs/performance.svg

verify: ## Fail if a generated file, go.mod or go.sum is out of date
	@tests/tools/unchanged "charts deploy docs examples kustomize src" $(MAKE) --no-print-directory generate
	go mod tidy -diff

tools: ## Install every pinned program now, rather than when it is first needed
	@$(INSTALL)

version: ## Print the version, which is the chart's appVersion
	@echo $(VERSION)

dist: ## Build the release files into dist/; the chart and install.yaml name the image in REGISTRY
	@$(RELEASE) dist

distcheck: ## Try each release file, `go install`, an upgrade from the last release and its stored data; native cluster only
	$(if $(ON_KIND),$(error this needs the native cluster, whose node pulls from its own registry))
	@$(INSTALL) $(TEST_TOOLS) $(LAST_RELEASE)
	$(GOTEST) -count 1 -tags release ./src/cmd/holdfast -run LastRelease -last-release $(LAST_RELEASE)
	@tests/cluster/distcheck $(LAST_RELEASE)

vulncheck: ## Run govulncheck on the programs
	@$(RELEASE) vulncheck

scan: ## Scan the image that dist built
	@$(RELEASE) scan

publish: ## Push the image and the chart that dist built to REGISTRY
	@$(RELEASE) publish

sign: ## Sign what publish pushed, and the checksums
	@$(RELEASE) sign
