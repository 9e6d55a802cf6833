$schema: http://json-schema.org/draft-07/schema#
additionalProperties: false
properties:
  affinity:
    default: {}
    type: object
  annotations:
    additionalProperties:
      type: string
    default: {}
    type: object
  clusterDomain:
    default: cluster.local
    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
    type: string
  commonLabels:
    additionalProperties:
      type: string
    default: {}
    type: object
  crds:
    additionalProperties: false
    properties:
      install:
        default: true
        type: boolean
    type: object
  fullnameOverride:
    default: ""
    maxLength: 54
    pattern: ^([a-z]([-a-z0-9]*[a-z0-9])?)?$
    type: string
  global:
    type: object
  image:
    additionalProperties: false
    properties:
      digest:
        default: ""
        pattern: ^(sha256:[0-9a-f]{64})?$
        type: string
      pullPolicy:
        default: IfNotPresent
        enum:
        - Always
        - IfNotPresent
        - Never
        type: string
      repository:
        default: ghcr.io/holdfast-db/holdfast
        minLength: 1
        type: string
      tag:
        default: ""
        type: string
    type: object
  imagePullSecrets:
    default: []
    items:
      required:
      - name
      type: object
    type: array
  jobs:
    additionalProperties: false
    properties:
      pod:
        additionalProperties: false
        properties:
          affinity:
            default: {}
            type: object
          annotations:
            additionalProperties:
              type: string
            default: {}
            type: object
          env:
            default: []
            items:
              type: object
            type: array
          imagePullSecrets:
            default: []
            items:
              required:
              - name
              type: object
            type: array
          labels:
            additionalProperties:
              type: string
            default: {}
            type: object
          nodeSelector:
            additionalProperties:
              type: string
            default: {}
            type: object
          priorityClassName:
            default: ""
            type: string
          resources:
            default: {}
            type: object
          securityContext:
            default: {}
            type: object
          serviceAccountName:
            default: ""
            type: string
          tolerations:
            default: []
            items:
              type: object
            type: array
        type: object
    type: object
  kinds:
    additionalProperties: false
    properties:
      appInstance:
        default: true
        type: boolean
      database:
        default: true
        type: boolean
      databaseBackup:
        default: true
        type: boolean
      databaseRestore:
        default: true
        type: boolean
    type: object
  mariadb:
    additionalProperties: false
    properties:
      repository:
        default: mariadb
        pattern: ^(\S+/)?[^\s/:@]+$
        type: string
    type: object
  maxChecks:
    default: 10
    minimum: 1
    type: integer
  metrics:
    additionalProperties: false
    properties:
      port:
        default: 8080
        maximum: 65535
        minimum: 1024
        not:
          const: 8081
        type: integer
    type: object
  monitoring:
    additionalProperties: false
    properties:
      dashboard:
        additionalProperties: false
        properties:
          annotations:
            additionalProperties:
              type: string
            default: {}
            type: object
          enabled:
            default: true
            type: boolean
          labels:
            additionalProperties:
              type: string
            default:
              grafana_dashboard: "1"
            type: object
        type: object
      job:
        default: ""
        type: string
      prometheusRule:
        additionalProperties: false
        properties:
          alertLabels:
            additionalProperties:
              type: string
            default: {}
            type: object
          create:
            default: auto
            enum:
            - auto
            - always
            - never
            type: string
          disabled:
            default: []
            items:
              type: string
            type: array
          labels:
            additionalProperties:
              type: string
            default: {}
            type: object
          maxLagSeconds:
            default: 60
            minimum: 1
            type: integer
          maxUnverifiedHours:
            default: 72
            minimum: 1
            type: integer
          minFreePercent:
            default: 15
            maximum: 99
            minimum: 1
            type: integer
          runbookURL:
            default: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md
            type: string
        type: object
      serviceMonitor:
        additionalProperties: false
        properties:
          create:
            default: auto
            enum:
            - auto
            - always
            - never
            type: string
          interval:
            default: 30s
            pattern: ^([0-9]+(ms|s|m))+$
            type: string
          labels:
            additionalProperties:
              type: string
            default: {}
            type: object
        type: object
    type: object
  mysql:
    additionalProperties: false
    properties:
      repository:
        default: mysql
        pattern: ^(\S+/)?[^\s/:@]+$
        type: string
    type: object
  networkPolicy:
    additionalProperties: false
    properties:
      egress:
        default:
        - ports:
          - port: 443
          - port: 6443
        items:
          type: object
        minItems: 1
        type: array
      enabled:
        default: false
        type: boolean
      metricsFrom:
        default: []
        items:
          type: object
        type: array
    type: object
  nodeSelector:
    additionalProperties:
      type: string
    default: {}
    type: object
  openShift:
    default: auto
    enum:
    - auto
    - true
    - false
    type:
    - string
    - boolean
  podAnnotations:
    additionalProperties:
      type: string
    default: {}
    type: object
  podDisruptionBudget:
    additionalProperties: false
    properties:
      enabled:
        default: true
        type: boolean
      maxUnavailable:
        default: 1
        minimum: 0
        pattern: ^[0-9]+%$
        type:
        - integer
        - string
    type: object
  podLabels:
    additionalProperties:
      type: string
    default: {}
    type: object
  postgres:
    additionalProperties: false
    properties:
      repository:
        default: postgres
        pattern: ^(\S+/)?[^\s/:@]+$
        type: string
    type: object
  priorityClassName:
    default: ""
    type: string
  proxy:
    additionalProperties: false
    properties:
      httpProxy:
        default: ""
        type: string
      httpsProxy:
        default: ""
        type: string
      noProxy:
        default: ""
        type: string
    type: object
  rbac:
    additionalProperties: false
    properties:
      aggregate:
        default: true
        type: boolean
    type: object
  replicaCount:
    default: 2
    minimum: 0
    type: integer
  resources:
    default:
      limits:
        memory: 512Mi
      requests:
        cpu: 20m
        memory: 64Mi
    type: object
  scratchLimit:
    default: 16Gi
    pattern: ^[0-9]+(\.[0-9]+)?([KMGTP]i|[kMGTP])?$
    type: string
  tolerations:
    default: []
    items:
      type: object
    type: array
  topologySpreadConstraints:
    default:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
    items:
      type: object
    type: array
  watchNamespaces:
    default: []
    items:
      maxLength: 63
      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
      type: string
    type: array
    uniqueItems: true
type: object
