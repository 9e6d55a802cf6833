{{- /* For every kind but DatabaseRestore, which is rightly not Ready for as long as it runs, and DatabaseCopy, which pages nobody. */}}
{{- define "holdfast.alerts.conditions" }}
{{- $resource := include "holdfast.monitoring.resource" . }}
{{- $degradedWarnings := include "holdfast.monitoring.degradedWarnings" . }}
- alert: HoldfastNotReady
  # HoldfastBackupOverdue pages for that reason.
  expr: |-
    {{ include "holdfast.monitoring.current" (list . "holdfast_resource_condition" `kind!~"DatabaseRestore|DatabaseCopy"` `type="Ready"` `status="True"`) }} == 0
    unless
    {{ include "holdfast.monitoring.current" (list . "holdfast_resource_condition_info" `type="Ready"` `reason="Overdue"`) }}
  for: 15m
  labels:
    severity: critical
  annotations:
    summary: |-
      {{ $resource }} is not Ready.
    description: |-
      The reason is {{ include "holdfast.monitoring.reason" "Ready" }}.
- alert: HoldfastDegraded
  # HoldfastBackupIncomplete and HoldfastBackupWarning fire for their reasons, which Degraded has only if nothing else is wrong.
  # One of $degradedWarnings fires this alert even while another warning gives Degraded its reason.
  expr: |-
    {{ include "holdfast.monitoring.current" (list . "holdfast_resource_condition" `kind!~"DatabaseRestore|DatabaseCopy"` `type="Degraded"` `status="True"`) }} == 1
    {{- if .Values.kinds.databaseBackup }}
    unless
    {{ include "holdfast.monitoring.current" (list . "holdfast_resource_condition_info" `kind="DatabaseBackup"` `type="Degraded"` `reason="Incomplete"`) }}
    unless on (kind, namespace, name) (
      {{ include "holdfast.monitoring.currentByReason" (list . "holdfast_resource_condition_info" `type="Degraded"`) }}
      and
      {{ include "holdfast.monitoring.currentByReason" (list . "holdfast_backup_warnings" `needs_attention="true"`) }}
      unless on (kind, namespace, name)
      {{ include "holdfast.monitoring.current" (list . "holdfast_backup_warnings" (print "reason=~" $degradedWarnings)) }}
    )
    {{- end }}
  for: 15m
  labels:
    severity: warning
  annotations:
    summary: |-
      {{ $resource }} is Degraded.
    description: |-
      The reason is {{ include "holdfast.monitoring.reason" "Degraded" }}.
{{- end }}
{{- include "holdfast.monitoring.rules" (list . "conditions") }}
