COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -X github.com/woulddeny/woulddeny/internal/version.commit=$(COMMIT)
# Tools that .ci/install puts in place come first.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build demo test interop lint bench

build:
	go build -ldflags '$(LDFLAGS)' -o bin/woulddeny ./cmd/woulddeny

demo: build
	bin/woulddeny demo

# Needs only Go and a C compiler.
test:
	go test $(TESTFLAGS) ./...

# Needs Python, Node and Chromium; .ci/install provides them.
interop: build
	cd integrations/python && WOULDDENY_BINARY=$(CURDIR)/bin/woulddeny python -m pytest $(TESTFLAGS)
	go test $(TESTFLAGS) -tags interop -run Interop -timeout 30m ./...

lint:
	go vet -tags interop ./...
	golangci-lint run
	ruff check .
	cd integrations/python && mypy
