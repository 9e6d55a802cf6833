{{- /* These read what the members of Databases serve. An upgrade with --reuse-values has none of their thresholds. */}}
{{- define "holdfast.alerts.server" }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $resource := include "holdfast.monitoring.resource" . }}
{{- $member := printf "member {{ $labels.member }} of %s" $resource }}
{{- $job := printf "job=%q" (include "holdfast.monitoring.membersJob" .) }}
{{- $max := "max by (kind, namespace, name, member)" }}
- alert: HoldfastDatabaseConnectionsNearLimit
  expr: |-
    {{ $max }} (holdfast_server_connections{ {{- $job -}} }) / {{ $max }} (holdfast_server_connection_limit{ {{- $job -}} })
    > {{ $values.maxConnectionsPercent | default 85 }} / 100
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: |-
      Connections are running out on {{ $member }}.
    description: |-
      {{ `{{ $value | humanizePercentage }}` }} of them are in use.
- alert: HoldfastDatabaseLongLockWait
  expr: |-
    {{ $max }} (holdfast_server_longest_lock_wait_seconds{ {{- $job -}} }) > {{ $values.maxLockWaitSeconds | default 120 | int64 }}
  for: 1m
  labels:
    severity: warning
  annotations:
    summary: |-
      A session waits for a lock on {{ $member }}.
    description: |-
      It has waited for {{ `{{ $value | humanizeDuration }}` }}.
- alert: HoldfastDatabaseLongTransaction
  expr: |-
    {{ $max }} (holdfast_server_oldest_transaction_seconds{ {{- $job -}} }) > {{ $values.maxTransactionSeconds | default 3600 | int64 }}
  for: 1m
  labels:
    severity: warning
  annotations:
    summary: |-
      A transaction stays open on {{ $member }}.
    description: |-
      It began {{ `{{ $value | humanizeDuration }}` }} ago.
- alert: HoldfastDatabaseTransactionIDsOld
  expr: |-
    max by (kind, namespace, name) (pg_database_wraparound_age_datfrozenxid_seconds{ {{- $job -}} })
    > {{ $values.maxTransactionIDAge | default 1000000000 | int64 }}
  for: 15m
  labels:
    severity: critical
  annotations:
    summary: |-
      Vacuum does not keep up in {{ $resource }}.
    description: |-
      Its oldest transaction ID has an age of {{ `{{ $value | humanize }}` }}. Writes stop at about 2G.
- alert: HoldfastDatabaseSlotInactive
  # Holdfast's own slots have other alerts.
  expr: |-
    max by (kind, namespace, name, member, slot_name) (pg_replication_slots_active{ {{- $job }}, slot_name!~"(archive_|temporary_)?holdfast_.*"}) == 0
  for: 30m
  labels:
    severity: warning
  annotations:
    summary: |-
      Nobody reads the replication slot {{ `{{ $labels.slot_name }}` }} on {{ $member }}.
    description: |-
      It keeps WAL on the volume, and a logical slot also holds up vacuum.
{{- end }}
{{- if .Values.kinds.database }}
{{ include "holdfast.monitoring.rules" (list . "server") }}
{{- end }}
