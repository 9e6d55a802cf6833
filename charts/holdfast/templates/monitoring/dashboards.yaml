{{- $values := .Values.monitoring.dashboard }}
{{- if $values.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "holdfast.name" . }}-dashboards
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $values.labels (include "holdfast.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with $values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- $names := append (include "holdfast.kinds" . | fromYaml | keys) "holdfast" | join "," | lower }}
data: {{- (.Files.Glob (printf "dashboards/{%s}*.json" $names)).AsConfig | nindent 2 }}
{{- end }}
