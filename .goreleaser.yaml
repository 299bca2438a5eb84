version: 2
project_name: kmeans

builds:
  - main: ./cmd/kmeans
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/kmeans/kmeans.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README*, CHANGELOG.md, configs, docs]

checksum:
  name_template: checksums.txt

# The notes are in CHANGELOG.md.
changelog:
  disable: true

release:
  github: {owner: kmeans, name: kmeans}
  draft: true
