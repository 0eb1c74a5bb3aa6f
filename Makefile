COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -X github.com/woulddeny/woulddeny/internal/version.commit=$(COMMIT)
# Tools that .ci/install puts in place come first.
export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/.tools/deploy/bin:$(PATH)

VERSION ?= $(COMMIT)
DIST := woulddeny-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

.PHONY: build demo test race fuzz interop lint api api-record bench dist

build:
	go build -ldflags '$(LDFLAGS)' -o bin/woulddeny ./cmd/woulddeny

demo: build
	bin/woulddeny demo

# Needs only Go and a C compiler.
test:
	go test $(TESTFLAGS) ./...

CONCURRENT := ./replay/... ./capture/... ./evaluate/... ./contract/... ./policy ./policy/internal/external \
	./enforce/... ./draft/... ./server/... ./internal/child ./internal/duck ./internal/mcp/... ./internal/stream
race:
	go test $(TESTFLAGS) -race -timeout 30m $(CONCURRENT)

# Runs each fuzz target for FUZZTIME. FUZZ narrows the packages, as in FUZZ=./capture/...
FUZZ ?= ./...
FUZZTIME ?= 10s
fuzz:
	.ci/fuzz $(FUZZTIME) $(FUZZ)

# Needs Python, Node, Chromium and some servers; .ci/install provides them.
interop: build
	cd integrations/python && WOULDDENY_BINARY=$(CURDIR)/bin/woulddeny python -m pytest $(TESTFLAGS)
	go test $(TESTFLAGS) -tags interop -run Interop -timeout 30m ./...

lint:
	go vet -tags interop ./...
	golangci-lint run
	interop/node_modules/.bin/tsc -p server/console
	helm lint --strict integrations/helm/woulddeny -f integrations/helm/example-values.yaml
	actionlint .github/workflows/release.yml integrations/github/workflow.yml
	ruff check .
	cd integrations/python && mypy

# Fails if the last release's Examples or documented snippets no longer build.
api:
	.ci/api check

# Run at a release, to make its API the one that is held.
api-record:
	.ci/api record

# Needs python3, and the reference material beside the checkout. BENCH narrows it, as in BENCH=Check.
BENCH ?= .
bench:
	.ci/bench '$(BENCH)'

SHIPPED := argo-rollouts flagger github gitlab helm monitoring
# The manual links to these.
LINKED := notebooks/causes.ipynb thresholds/presets internal/stats/doc.go policy/safety/table.go
dist:
	rm -rf dist && mkdir -p dist/$(DIST)
	go build -ldflags '-s -w $(LDFLAGS)' -o dist/$(DIST)/woulddeny ./cmd/woulddeny
	cp -R README.md CHANGELOG.md data docs examples schemas dist/$(DIST)/
	find dist/$(DIST)/data dist/$(DIST)/schemas -name '*.go' -delete && rm -r dist/$(DIST)/data/synthetic
	tar -cf - $(addprefix integrations/,$(SHIPPED)) $(LINKED) | tar -xf - -C dist/$(DIST)
	cd dist && tar -czf $(DIST).tar.gz $(DIST) && rm -r $(DIST) && \
		{ sha256sum $(DIST).tar.gz 2>/dev/null || shasum -a 256 $(DIST).tar.gz; } > $(DIST).tar.gz.sha256
