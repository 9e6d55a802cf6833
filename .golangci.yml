version: "2"

run:
  build-tags: [e2e, chaos, bench, release]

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
        # Each of these four keeps one layer from all that are below it.
        below-controllers:
          files:
            - "**/src/internal/job/**"
            - "!**/src/internal/job/runner/**"
            - "**/src/internal/backup/**"
            - "**/src/internal/archive/**"
            - "**/src/internal/evidence/**"
            - "**/src/internal/failover/**"
            - "**/src/internal/output/**"
            - "**/src/internal/engine/**"
            - "**/src/internal/repository/**"
            - "**/src/internal/store/**"
            - "**/src/internal/account/**"
            - "**/src/internal/endpoint/**"
            - "**/src/internal/fault/**"
            - "**/src/internal/heap/**"
            - "**/src/internal/mask/**"
            - "**/src/internal/progress/**"
            - "**/src/internal/restorespec/**"
            - "**/src/internal/roots/**"
            - "**/src/internal/seq/**"
            - "**/src/internal/sqlquote/**"
            - "**/src/internal/version/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/controller, desc: &below-controllers "imports point down the layers in docs/architecture.md"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/plugin, desc: *below-controllers}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/instance, desc: *below-controllers}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/job/runner, desc: *below-controllers}
        below-backup:
          files:
            - "**/src/internal/engine/**"
            - "**/src/internal/repository/**"
            - "**/src/internal/store/**"
            - "**/src/internal/account/**"
            - "**/src/internal/endpoint/**"
            - "**/src/internal/fault/**"
            - "**/src/internal/heap/**"
            - "**/src/internal/mask/**"
            - "**/src/internal/progress/**"
            - "**/src/internal/restorespec/**"
            - "**/src/internal/roots/**"
            - "**/src/internal/seq/**"
            - "**/src/internal/sqlquote/**"
            - "**/src/internal/version/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/job, desc: &below-backup "imports point down the layers in docs/architecture.md"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/backup, desc: *below-backup}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/archive, desc: *below-backup}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/failover, desc: *below-backup}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/output, desc: *below-backup}
        below-engines:
          files:
            - "**/src/internal/store/**"
            - "**/src/internal/account/**"
            - "**/src/internal/endpoint/**"
            - "**/src/internal/fault/**"
            - "**/src/internal/heap/**"
            - "**/src/internal/mask/**"
            - "**/src/internal/progress/**"
            - "**/src/internal/restorespec/**"
            - "**/src/internal/roots/**"
            - "**/src/internal/seq/**"
            - "**/src/internal/sqlquote/**"
            - "**/src/internal/version/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine, desc: &below-engines "imports point down the layers in docs/architecture.md"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/repository, desc: *below-engines}
        below-stores:
          files:
            - "**/src/internal/account/**"
            - "**/src/internal/endpoint/**"
            - "**/src/internal/fault/**"
            - "**/src/internal/heap/**"
            - "**/src/internal/mask/**"
            - "**/src/internal/progress/**"
            - "**/src/internal/restorespec/**"
            - "**/src/internal/roots/**"
            - "**/src/internal/seq/**"
            - "**/src/internal/sqlquote/**"
            - "**/src/internal/version/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store, desc: "imports point down the layers in docs/architecture.md"}
        backup-knows-no-jobs:
          files:
            - "**/src/internal/backup/**"
            - "**/src/internal/archive/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/job, desc: &backup-knows-no-jobs "a backup runs the same in a Job and on the command line"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/output, desc: *backup-knows-no-jobs}
        backup-knows-no-engine:
          files:
            - "**/src/internal/backup/**"
            - "**/src/internal/archive/**"
            - "**/src/internal/repository/**"
            - "!$test"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine/postgres, desc: &backup-knows-no-engine "use the interface"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine/mysql, desc: *backup-knows-no-engine}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store/backends, desc: *backup-knows-no-engine}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store/s3, desc: *backup-knows-no-engine}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store/gcs, desc: *backup-knows-no-engine}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store/azure, desc: *backup-knows-no-engine}
        agent-is-not-the-operator:
          files:
            - "**/src/internal/instance/**"
            - "**/src/internal/job/runner/**"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/controller, desc: &agent-is-not-the-operator "what runs in a pod shares only contracts with the operator"}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/plugin, desc: *agent-is-not-the-operator}
        postgres-is-apart:
          files:
            - "**/src/internal/engine/postgres/**"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine/mysql, desc: "the engines look alike and differ in every detail"}
        mysql-is-apart:
          files:
            - "**/src/internal/engine/mysql/**"
          deny:
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine/postgres, desc: "the engines look alike and differ in every detail"}
        backups-need-no-cluster:
          files:
            - "**/src/internal/backup/**"
            - "**/src/internal/archive/**"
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
            - "!**/src/internal/job/runner/**"
            - "**/src/internal/failover/**"
            - "**/src/internal/restorespec/**"
          deny:
            - {pkg: database/sql, desc: &no-data "only Jobs connect to a database or a store"}
            - {pkg: github.com/jackc, desc: *no-data}
            - {pkg: github.com/go-sql-driver, desc: *no-data}
            - {pkg: github.com/go-mysql-org, desc: *no-data}
            - {pkg: github.com/aws, desc: *no-data}
            - {pkg: github.com/Azure, desc: *no-data}
            - {pkg: cloud.google.com, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/backup, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/archive, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/engine, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/repository, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/store, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/job/runner, desc: *no-data}
            - {pkg: github.com/holdfast-db/holdfast/src/internal/output, desc: *no-data}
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
