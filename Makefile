export AWS_EC2_METADATA_DISABLED = true

.PHONY: build demo test bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/kmeans ./cmd/kmeans

demo: build
	bin/kmeans generate -o demo/data --rows 2000000 --dims 16 --clusters 12
	bin/kmeans fit demo/data -k 12 -o demo/result --overwrite

test:
	go test ./...

bench: build
	bench/run bin/kmeans $(ARGS)
