version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nilerr, nolintlint, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/mmcloughlin/avo/build, github.com/mmcloughlin/avo/operand]
    depguard:
      rules:
        shared:
          files: ["${base-path}/shared/**", "!$test"]
          deny:
            - {pkg: github.com/kmeans/kmeans/coordinator, desc: shared imports neither side}
            - {pkg: github.com/kmeans/kmeans/worker, desc: shared imports neither side}
        coordinator:
          files: ["${base-path}/coordinator/**"]
          deny:
            - {pkg: github.com/kmeans/kmeans/worker, desc: the two sides meet only in shared}
        worker:
          files: ["${base-path}/worker/**"]
          deny:
            - {pkg: github.com/kmeans/kmeans/coordinator, desc: the two sides meet only in shared}
        algorithms:
          files: ["${base-path}/shared/cluster/**", "${base-path}/shared/op/**", "${base-path}/shared/exec/**", "${base-path}/shared/rows/**"]
          deny:
            - {pkg: github.com/kmeans/kmeans/shared/wire, desc: a pass knows no network}
            - {pkg: github.com/kmeans/kmeans/coordinator/fleet, desc: a pass knows no network}
        s3:
          files: ["$all", "!${base-path}/shared/store/**", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/aws, desc: only store knows S3}
        nats:
          files: ["$all", "!${base-path}/shared/wire/**", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/nats-io, desc: only wire knows the NATS libraries}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
