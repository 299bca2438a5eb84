export AWS_EC2_METADATA_DISABLED = true
# The binary is static. With the same setting for every target, the dependencies are compiled once.
export CGO_ENABLED = 0

.PHONY: build demo test invariants bench race lint generate

build:
	go build -o bin/kmeans ./cmd/kmeans

demo: build
	bin/kmeans generate -o demo/data --rows 2000000 --dims 16 --clusters 12
	bin/kmeans fit demo/data -k 12 -o demo/result --overwrite

# The tests of every package share one build of the program.
test: build
	KMEANS_TEST_BINARY=$(CURDIR)/bin/kmeans go test -count=1 -timeout 20m ./...

# Only shared/nearest reads the tag, so little is compiled again.
invariants:
	go test -tags invariants -skip Lists ./shared/nearest

bench: build
	bench/run bin/kmeans $(ARGS)

# The packages that share memory between goroutines, then a coordinator and its workers as processes.
# Through GOFLAGS, -race also reaches the binary that a test builds.
# The libraries are compiled once more for this, which takes half as long without inlining.
race: export CGO_ENABLED = 1
race: export GOFLAGS += -race '-gcflags=all=-dwarf=false -l' -gcflags=std=-dwarf=false -gcflags=github.com/kmeans/kmeans/...=-dwarf=false
race: export GORACE = halt_on_error=1
race:
	go test -short ./coordinator/fleet ./coordinator/outdir ./shared/exchange ./shared/op ./shared/store ./shared/wire ./worker/... ./test/pool ./test/library
	go test -run '^TestJob$$' ./test/deploy

# golangci-lint caches findings with their absolute paths, so checkouts cannot share a cache.
# mypy takes one file at a time, because several scripts have the same name.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.golangci_cache
lint:
	go vet ./...
	golangci-lint run
	cd shared/kernel/gen && golangci-lint run
	ruff check
	git ls-files '*.py' | xargs -n 1 mypy

generate:
	go generate ./shared/kernel
	go test ./cmd/kmeans -run TestCommandReference -update
