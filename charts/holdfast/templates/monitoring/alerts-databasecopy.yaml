{{- define "holdfast.alerts.databasecopy" }}
{{- $failed := include "holdfast.monitoring.current" (list . "holdfast_resource_condition" `kind="DatabaseCopy"` `type="Ready"` `status="False"`) }}
- alert: HoldfastCopyFailed
  expr: |-
    {{ $failed }} == 1
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ include "holdfast.monitoring.resource" . }} has failed.
    description: |-
      The reason is {{ include "holdfast.monitoring.reason" "Ready" }}.
- alert: HoldfastCopyOverdue
  expr: |-
    time() - {{ include "holdfast.monitoring.current" (list . "holdfast_copy_due_timestamp_seconds") }} > {{ .Values.monitoring.prometheusRule.maxCopyHours | default 24 }} * 3600
    unless
    {{ $failed }} == 1
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ include "holdfast.monitoring.resource" . }} is overdue.
    description: |-
      A copy has been due for {{ `{{ $value | humanizeDuration }}` }}.
{{- end }}
{{- if and .Values.kinds.databaseCopy .Values.kinds.databaseRestore }}
{{ include "holdfast.monitoring.rules" (list . "databasecopy") }}
{{- end }}
