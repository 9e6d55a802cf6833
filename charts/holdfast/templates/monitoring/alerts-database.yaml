{{- define "holdfast.alerts.database" }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $resource := include "holdfast.monitoring.resource" . }}
{{- $member := `{{ $labels.member }}` }}
{{- $primary := include "holdfast.monitoring.current" (list . "holdfast_database_has_primary") }}
{{- $wanted := include "holdfast.monitoring.current" (list . "holdfast_database_wanted_members") }}
{{- $ready := include "holdfast.monitoring.current" (list . "holdfast_database_ready_members") }}
{{- $lag := include "holdfast.monitoring.currentByMember" (list . "holdfast_database_member_lag_seconds") }}
{{- $free := include "holdfast.monitoring.currentByMember" (list . "holdfast_database_member_volume_free_bytes") }}
{{- $volume := include "holdfast.monitoring.currentByMember" (list . "holdfast_database_member_volume_size_bytes") }}
{{- $limit := include "holdfast.monitoring.current" (list . "holdfast_database_volume_limit_bytes") }}
- alert: HoldfastDatabaseHasNoPrimary
  expr: |-
    {{ $primary }} == 0
  for: 1m
  labels:
    severity: critical
  annotations:
    summary: |-
      {{ $resource }} has no primary, and takes no writes.
    description: |-
      The reason is {{ include "holdfast.monitoring.reason" "Ready" }}.
- alert: HoldfastDatabaseMemberDown
  expr: |-
    {{ $wanted }} - {{ $ready }} > 0
  for: 10m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ $resource }} has a member down.
    description: |-
      Members that are not ready: {{ `{{ $value }}` }}.
- alert: HoldfastDatabaseReplicaLagging
  expr: |-
    {{ $lag }} > {{ $values.maxLagSeconds }}
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: |-
      Member {{ $member }} of {{ $resource }} is behind its primary.
    description: |-
      Commits take {{ `{{ $value | humanizeDuration }}` }} to be applied there.
- alert: HoldfastDatabaseVolumeFilling
  expr: |-
    {{ $free }} < {{ $volume }} * {{ $values.minFreePercent }} / 100
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: |-
      The volume of member {{ $member }} of {{ $resource }} is filling.
    description: |-
      It has {{ `{{ $value | humanize1024 }}` }}B free.
- alert: HoldfastDatabaseNearGrowthLimit
  expr: |-
    max by (kind, namespace, name) ({{ $volume }} - {{ $free }}) / {{ $limit }} > 0.7
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: |-
      The data of {{ $resource }} is near the size up to which its volumes grow.
    description: |-
      It takes {{ `{{ $value | humanizePercentage }}` }} of autoGrow.limit.
{{- end }}
{{- if .Values.kinds.database }}
{{ include "holdfast.monitoring.rules" (list . "database") }}
{{- end }}
