version: "2"

run:
  build-tags: [e2e, bench]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        backups-need-no-cluster:
          files:
            - "**/src/internal/backup/**"
            - "**/src/internal/engine/**"
            - "**/src/internal/repository/**"
            - "**/src/internal/store/**"
          deny:
            - {pkg: k8s.io, desc: &no-kubernetes "backups work without Kubernetes"}
            - {pkg: sigs.k8s.io, desc: *no-kubernetes}
            - {pkg: github.com/fluxcd, desc: *no-kubernetes}
            - {pkg: github.com/holdfast-db/holdfast/src/api, desc: *no-kubernetes}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/controller, desc: *no-kubernetes}
        operator-touches-no-data:
          files:
            - "**/src/api/**"
            - "**/src/cmd/holdfast-operator/**"
            - "**/src/internal/controller/**"
            - "**/src/internal/fault/**"
            - "**/src/internal/job/**"
            - "**/src/internal/job/report/**"
          deny:
            - {pkg: database/sql, desc: &no-data "only Jobs connect to a database or a store"}
            - {pkg: github.com/jackc, desc: *no-data}
            - {pkg: github.com/go-sql-driver, desc: *no-data}
            - {pkg: gocloud.dev, desc: *no-data}
            - {pkg: github.com/aws, desc: *no-data}
            - {pkg: github.com/Azure, desc: *no-data}
            - {pkg: cloud.google.com, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/backup, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/repository, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store, desc: *no-data}
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error]
  exclusions:
    presets: [comments, std-error-handling]

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
