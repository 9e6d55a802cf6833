{{- define "holdfast.alerts.archive" }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $resource := include "holdfast.monitoring.resource" . }}
{{- $end := include "holdfast.monitoring.current" (list . "holdfast_archive_end_timestamp_seconds") }}
{{- $maxLag := include "holdfast.monitoring.current" (list . "holdfast_archive_max_lag_seconds") }}
{{- $lastGap := include "holdfast.monitoring.current" (list . "holdfast_archive_last_gap_timestamp_seconds") }}
{{- $held := include "holdfast.monitoring.current" (list . "holdfast_archive_held_bytes") }}
{{- $heldLimit := include "holdfast.monitoring.current" (list . "holdfast_archive_held_limit_bytes") }}
{{- $unprovenSince := include "holdfast.monitoring.current" (list . "holdfast_archive_unproven_since_timestamp_seconds") }}
{{- $good := include "holdfast.monitoring.current" (list . "holdfast_backup_last_good_timestamp_seconds") }}
{{- $overdue := include "holdfast.monitoring.current" (list . "holdfast_backup_overdue_timestamp_seconds") }}
- alert: HoldfastArchiveLagging
  # On an idle server the end moves twice a minute, and it takes up to another minute to reach Prometheus.
  expr: |-
    time() - {{ $end }} > 2 * {{ $maxLag }} + 180
  for: 5m
  labels:
    severity: critical
  annotations:
    summary: |-
      The log of {{ $resource }} is not reaching the store.
    description: |-
      A disaster now would lose the commits of {{ `{{ $value | humanizeDuration }}` }}.
- alert: HoldfastArchiveGap
  # A gap stays for the whole window, and nothing can be done about a closed one. So this clears after an hour.
  expr: |-
    time() - {{ $lastGap }} < 3600
  for: 10m
  labels:
    severity: warning
  annotations:
    summary: |-
      The recovery window of {{ $resource }} has a gap.
    description: |-
      Some recent moments cannot be restored. status.recoveryWindow says which.
- alert: HoldfastArchiveLogHeld
  expr: |-
    {{ $held }} > {{ $heldLimit }} / 2
  for: 5m
  labels:
    severity: warning
  annotations:
    summary: |-
      The server of {{ $resource }} will soon give up log that is not archived.
    description: |-
      It keeps {{ `{{ $value | humanize1024 }}` }}B for the archive, which is over half of its limit.
- alert: HoldfastArchiveNotProven
  # A schedule may have gaps longer than the limit. So a backup must also be overdue, or well after the last proof.
  expr: |-
    time() - {{ $unprovenSince }} > {{ $values.maxUnverifiedHours }} * 3600
    and (
      {{ $overdue }} < time()
      or
      {{ $good }} > {{ $unprovenSince }} + 3600
    )
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      The archive of {{ $resource }} has not been proven recently.
    description: |-
      No replay has been compared with the source for {{ `{{ $value | humanizeDuration }}` }}.
{{- end }}
{{- if .Values.kinds.databaseBackup }}
{{ include "holdfast.monitoring.rules" (list . "archive") }}
{{- end }}
