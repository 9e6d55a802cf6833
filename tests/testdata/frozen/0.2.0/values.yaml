# charts/generate makes values.schema.json and README.md from this file. "# --" begins a value's
# description, and "# @schema" adds to its JSON schema.

image:
  # -- Holdfast's image, for the operator, its Jobs and the agents of Databases.
  # @schema {minLength: 1}
  repository: ghcr.io/holdfast-db/holdfast
  # -- Defaults to the chart's appVersion.
  tag: ""
  # -- Pins the image, whatever its tag: `sha256:...`.
  # @schema {pattern: "^(sha256:[0-9a-f]{64})?$"}
  digest: ""
  # -- Pull policy of that image.
  # @schema {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent

postgres:
  # -- Where Databases and Jobs get PostgreSQL's image, or a mirror of it. Its tags are versions, such as `17`.
  # @schema {pattern: "^(\\S+/)?[^\\s/:@]+$"}
  repository: docker.io/library/postgres

mysql:
  # -- Where Databases and Jobs get MySQL's image, or a mirror of it. Its tags are versions, such as `8.4` and `9`.
  # @schema {pattern: "^(\\S+/)?[^\\s/:@]+$"}
  repository: docker.io/library/mysql

mariadb:
  # -- Where Jobs get MariaDB's image, or a mirror of it. Its tags are versions, such as `10.11`.
  # @schema {pattern: "^(\\S+/)?[^\\s/:@]+$"}
  repository: docker.io/library/mariadb

pooler:
  # -- The image of a Database's pooler. PgBouncer has no official one, so name any that has `pgbouncer` 1.18 or later on its PATH.
  # @schema {pattern: "^\\S*$"}
  image: ""

# -- The DNS domain of the cluster. A Database's certificate is valid for the names of its Services in it.
# @schema {pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"}
clusterDomain: cluster.local

kinds:
  # -- Install the controller, the RBAC and the CRD of AppInstance.
  appInstance: true
  # -- Install the CRD of BackupClass, and read classes. It needs `databaseBackup`, and with `watchNamespaces` also `rbac.readClasses`.
  backupClass: true
  # -- Install the controller, the RBAC and the CRD of Database. It alone needs rights to Secrets, and never lists them.
  database: true
  # -- Install the controller, the RBAC and the CRD of DatabaseBackup.
  databaseBackup: true
  # -- Install the controller, the RBAC and the CRD of DatabaseCopy. It needs `databaseRestore`.
  databaseCopy: true
  # -- Install the controller, the RBAC and the CRD of DatabaseRestore.
  databaseRestore: true

# -- Watch only these namespaces, with a Role in each. They must exist. Empty means all, with a ClusterRole.
# @schema {uniqueItems: true, items: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}}
watchNamespaces: []

crds:
  # -- Install and upgrade the CRDs. Turn it off where another release has them. An uninstall never removes them.
  install: true

rbac:
  # -- Add Holdfast's kinds to the cluster's `view`, `edit` and `admin` roles, through two ClusterRoles.
  aggregate: true
  # -- Let every authenticated user read the operator's Lease, by which `kubectl holdfast status` tells whether it runs.
  publicLease: true
  # -- With `watchNamespaces`, give the operator one ClusterRole, which only reads BackupClasses. Without it, no class applies.
  readClasses: false

# -- Leave the uids of all pods to the platform, as OpenShift demands. `auto` looks for OpenShift's API.
# @schema {type: [string, boolean], enum: [auto, true, false]}
openShift: auto

# -- The largest scratch volume that `verify.mode: Auto` picks. A database that needs more is restored a part at a time.
# @schema {pattern: "^[0-9]+(\\.[0-9]+)?([KMGTP]i|[kMGTP])?$"}
scratchLimit: 16Gi

# -- The most check Jobs in flight, over all namespaces.
# @schema {minimum: 1}
maxChecks: 10

jobs:
  # Each field that a resource sets in its own `pod` replaces the one here. A Database takes only imagePullSecrets,
  # and an AppInstance nothing.
  pod:
    # -- Default resources of Holdfast's containers in a Job. Empty means requests of 100m and 128Mi.
    resources: {}
    # -- Default variables of a Job's main container.
    # @schema {items: {type: object}}
    env: []
    # -- Default security context of a Job's pod. What it leaves open is filled in to pass restricted Pod Security.
    securityContext: {}
    # -- Default service account of Jobs. It must exist in each resource's namespace.
    serviceAccountName: ""
    # -- Default node selector of Jobs.
    # @schema {additionalProperties: {type: string}}
    nodeSelector: {}
    # -- Default tolerations of Jobs.
    # @schema {items: {type: object}}
    tolerations: []
    # -- Default affinity of Jobs.
    affinity: {}
    # -- Default labels of a Job's pod.
    # @schema {additionalProperties: {type: string}}
    labels: {}
    # -- Default annotations of a Job's pod.
    # @schema {additionalProperties: {type: string}}
    annotations: {}
    # -- Default priority class of Jobs.
    priorityClassName: ""
    # -- Default pull Secrets of Jobs and Databases, as `{name: ...}`. They must exist in each resource's namespace.
    # @schema {items: {type: object, required: [name]}}
    imagePullSecrets: []

proxy:
  # -- `HTTP_PROXY` of each Job's main container.
  httpProxy: ""
  # -- `HTTPS_PROXY` of each Job's main container.
  httpsProxy: ""
  # -- `NO_PROXY` of each Job's main container.
  noProxy: ""

# -- Replaces the name that the chart's objects take from the release.
# @schema {maxLength: 54, pattern: "^([a-z]([-a-z0-9]*[a-z0-9])?)?$"}
fullnameOverride: ""

# -- Labels of all the chart's objects but the CRDs.
# @schema {additionalProperties: {type: string}}
commonLabels: {}

# -- One replica leads, and the others stand by.
# @schema {minimum: 0}
replicaCount: 2

# -- How long they wait for a silent leader, during which no Database fails over. Raise it if a slow API server restarts the leader.
# @schema {minimum: 5}
leaseSeconds: 7

# -- Resources of the operator's container. Its garbage collector works harder near the memory limit.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    memory: 512Mi

# -- Annotations of the operator's Deployment.
# @schema {additionalProperties: {type: string}}
annotations: {}

# -- Labels of the operator's pods.
# @schema {additionalProperties: {type: string}}
podLabels: {}

# -- Annotations of the operator's pods.
# @schema {additionalProperties: {type: string}}
podAnnotations: {}

# -- Pull Secrets of the operator's pods, as `{name: ...}`. Jobs have `jobs.pod.imagePullSecrets`.
# @schema {items: {type: object, required: [name]}}
imagePullSecrets: []

# -- Priority class of the operator's pods.
priorityClassName: ""

# -- Node selector of the operator's pods.
# @schema {additionalProperties: {type: string}}
nodeSelector: {}

# -- Tolerations of the operator's pods. The default has a pod on a dead node replaced after 30 seconds rather than 5 minutes.
# @schema {items: {type: object}}
tolerations:
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 30

# -- Affinity of the operator's pods.
affinity: {}

# -- How the operator's pods spread. A constraint without a `labelSelector` gets theirs.
# @schema {items: {type: object}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]

podDisruptionBudget:
  # -- Limit how many of the operator's pods a drain evicts at once.
  enabled: true
  # -- A number or a percentage.
  # @schema {type: [integer, string], minimum: 0, pattern: "^[0-9]+%$"}
  maxUnavailable: 1

networkPolicy:
  # -- Let the operator's pods serve only metrics, and reach only the API server and the agents of Databases. Other pods are not covered.
  enabled: false
  # -- The peers that may read metrics. Empty means any.
  # @schema {items: {type: object}}
  metricsFrom: []
  # -- The egress rules that lead to the API server.
  # @schema {minItems: 1, items: {type: object}}
  egress:
    - ports:
        - port: 443
        - port: 6443

metrics:
  # -- The port of `/metrics`, on the pods and on their Service. 8081 is taken by the probes.
  # @schema {minimum: 1024, maximum: 65535, not: {const: 8081}}
  port: 8080

monitoring:
  # -- The `job` label that the ServiceMonitors set and the alerts select. Defaults to `<namespace>/<full name>`. Members add `/members`.
  job: ""
  serviceMonitor:
    # -- `auto` (where the cluster has the CRD), `always` or `never`.
    # @schema {enum: [auto, always, never]}
    create: auto
    # -- More labels, such as the one that your Prometheus selects by.
    # @schema {additionalProperties: {type: string}}
    labels: {}
    # -- Time between scrapes. Keep it under two minutes.
    # @schema {pattern: "^([0-9]+(ms|s|m))+$"}
    interval: 30s
  prometheusRule:
    # -- `auto` (where the cluster has the CRD), `always` or `never`.
    # @schema {enum: [auto, always, never]}
    create: auto
    # -- More labels, such as the one that your Prometheus selects by.
    # @schema {additionalProperties: {type: string}}
    labels: {}
    # -- More labels on every alert, for routing.
    # @schema {additionalProperties: {type: string}}
    alertLabels: {}
    # -- Names of alerts to leave out.
    # @schema {items: {type: string}}
    disabled: []
    # -- The page that alerts link to. Each adds its own anchor.
    runbookURL: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md
    # -- How many hours backups may go without one being restored and compared, and an archive without being replayed.
    # @schema {minimum: 1}
    maxUnverifiedHours: 72
    # -- How many seconds a restore test may take: your recovery time objective. 0 leaves that alert out.
    # @schema {minimum: 0}
    maxRestoreSeconds: 0
    # -- How many hours a DatabaseCopy may take from its scheduled time.
    # @schema {minimum: 1}
    maxCopyHours: 24
    # -- The free share of a backup's or a member's volume, in percent, below which it is filling.
    # @schema {minimum: 1, maximum: 99}
    minFreePercent: 15
    # -- How many seconds a replica may be behind its primary.
    # @schema {minimum: 1}
    maxLagSeconds: 60
    # -- The share of a member's connections, in percent, that may be in use.
    # @schema {minimum: 1, maximum: 99}
    maxConnectionsPercent: 85
    # -- How many seconds a session may wait for a lock.
    # @schema {minimum: 1}
    maxLockWaitSeconds: 120
    # -- How many seconds a transaction may stay open. Those of backups and restores do not count.
    # @schema {minimum: 1}
    maxTransactionSeconds: 3600
    # -- How old PostgreSQL's oldest transaction ID may be, in transactions.
    # @schema {minimum: 1, maximum: 2000000000}
    maxTransactionIDAge: 1000000000
  dashboard:
    # -- Put the Grafana dashboards in a ConfigMap.
    enabled: true
    # -- The labels by which Grafana's sidecar finds it.
    # @schema {additionalProperties: {type: string}}
    labels:
      grafana_dashboard: "1"
    # -- Annotations, such as the one that names a folder.
    # @schema {additionalProperties: {type: string}}
    annotations: {}
