PREFIX ?= /usr/local
VERSION ?= 0.3.0

GOLANGCI_VERSION := 2.12.2
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lurcher-tools
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint

export CGO_ENABLED := 0

.PHONY: build test test-race test-clangs lint demo install uninstall package clean runtime-packages test-packages bench-packages bench-bugs

build:
	go build -ldflags='-X lurcher/internal/cli.release=$(VERSION)' -o bin/lurcher ./cmd/lurcher
	ln -sf lurcher bin/lurcher-cc
	ln -sf lurcher bin/lurcher-c++

# Many tests build the lurcher program, a dependency that Go's cache of results cannot see.
test: test-packages
	go test -count=1 -timeout 30m ./...

# Only the race detector needs cgo.
test-race: test-packages
	CGO_ENABLED=1 go test -race -count=1 ./internal/campaign -args -j 8

test-clangs: test-packages
	scripts/test-clangs $(ARGS)

# deadcode exits with 0 whatever it finds. The linter's cache holds paths, so each checkout has its own.
lint: test-packages $(GOLANGCI)
	go vet ./...
	dead=$$(go tool deadcode -test ./...) && echo "$$dead" && test -z "$$dead"
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" $(GOLANGCI) run
	scripts/lint-c

demo: runtime-packages build
	examples/demo/run bin/lurcher bin/demo

install: runtime-packages build
	scripts/install-files bin/lurcher "$(DESTDIR)$(PREFIX)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/lurcher bin/lurcher-cc bin/lurcher-c++ share/doc/lurcher

package: build
	scripts/package bin/lurcher $(VERSION) dist

clean:
	rm -rf bin dist

runtime-packages:
	@scripts/install-packages scripts/runtime-packages

test-packages:
	@scripts/install-packages scripts/runtime-packages scripts/packages

bench-packages: test-packages
	@scripts/install-packages bench/packages

# A program of its own, and not go run, so that SIGTERM reaches it.
bench-bugs: bench-packages
	go build -o bin/bench ./bench
	exec bin/bench bugs $(ARGS)

$(GOLANGCI):
	scripts/install-linter $(GOLANGCI_VERSION) "$(dir $(@D))"
