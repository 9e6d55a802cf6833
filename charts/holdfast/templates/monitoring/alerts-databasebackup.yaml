{{- define "holdfast.alerts.databasebackup" }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $resource := include "holdfast.monitoring.resource" . }}
{{- $suspended := include "holdfast.monitoring.current" (list . "holdfast_backup_suspended") }}
{{- $overdue := include "holdfast.monitoring.current" (list . "holdfast_backup_overdue_timestamp_seconds") }}
{{- $good := include "holdfast.monitoring.current" (list . "holdfast_backup_last_good_timestamp_seconds") }}
{{- $verified := include "holdfast.monitoring.current" (list . "holdfast_backup_last_verified_timestamp_seconds") }}
{{- $unverifiedSince := include "holdfast.monitoring.current" (list . "holdfast_backup_unverified_since_timestamp_seconds") }}
{{- $incomplete := include "holdfast.monitoring.current" (list . "holdfast_backup_incomplete") }}
{{- $degradedWarnings := include "holdfast.monitoring.degradedWarnings" . }}
{{- $warnings := include "holdfast.monitoring.currentByReason" (list . "holdfast_backup_warnings" `needs_attention="true"` (print "reason!~" $degradedWarnings)) }}
{{- $size := include "holdfast.monitoring.current" (list . "holdfast_backup_last_good_size_bytes") }}
{{- $free := include "holdfast.monitoring.current" (list . "holdfast_backup_volume_free_bytes") }}
{{- $volume := include "holdfast.monitoring.current" (list . "holdfast_backup_volume_size_bytes") }}
- alert: HoldfastBackupOverdue
  expr: |-
    time() - {{ $overdue }} > 0
    unless
    {{ $suspended }} == 1
  for: 5m
  labels:
    severity: critical
  annotations:
    summary: |-
      {{ $resource }} has no recent good backup.
    description: |-
      A backup has been overdue for {{ `{{ $value | humanizeDuration }}` }}.
- alert: HoldfastBackupNotVerified
  # A schedule may have gaps longer than the limit. So a backup must also be overdue, or the newest unverified.
  # HoldfastBackupIncomplete fires for backups that are restored, but not completely.
  expr: |-
    time() - {{ $unverifiedSince }} > {{ $values.maxUnverifiedHours }} * 3600
    and (
      {{ $overdue }} < time()
      or (
        {{ $good }}
        unless
        {{ $verified }} >= {{ $good }}
      )
    )
    unless
    {{ $suspended }} == 1
    unless
    {{ $incomplete }} == 1
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ $resource }} has no recently verified backup.
    description: |-
      No backup has been restored and compared for {{ `{{ $value | humanizeDuration }}` }}.
- alert: HoldfastBackupIncomplete
  expr: |-
    {{ $incomplete }} == 1
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      The newest backup of {{ $resource }} is incomplete.
    description: |-
      Every row matched, but some objects cannot be restored. The condition Degraded names them.
- alert: HoldfastBackupWarning
  expr: |-
    {{ $warnings }} > 0
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ $resource }} has a warning that needs a person.
    description: |-
      The reason is {{ `{{ $labels.reason }}` }}.
{{- with $values.maxRestoreSeconds }}
- alert: HoldfastRestoreTooSlow
  expr: |-
    {{ include "holdfast.monitoring.current" (list $ "holdfast_backup_restore_test_duration_seconds") }} > {{ int64 . }}
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      A restore of {{ $resource }} takes too long.
    description: |-
      Its last restore test took {{ `{{ $value | humanizeDuration }}` }}.
{{- end }}
- alert: HoldfastBackupVolumeFilling
  expr: |-
    {{ $free }} < {{ $volume }} * {{ $values.minFreePercent }} / 100
    or
    {{ $free }} < {{ $size }}
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      The volume of {{ $resource }} is filling.
    description: |-
      It has {{ `{{ $value | humanize1024 }}` }}B free.
{{- end }}
{{- if .Values.kinds.databaseBackup }}
{{ include "holdfast.monitoring.rules" (list . "databasebackup") }}
{{- end }}
