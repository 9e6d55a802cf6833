{{- $values := .Values.monitoring.serviceMonitor }}
{{- if and .Values.kinds.database (include "holdfast.monitoring.wanted" (list . "ServiceMonitor" $values.create)) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "holdfast.name" . }}-members
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) $values.labels (include "holdfast.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  {{- /* Of a Database's Services, only the one of all members has the port. */}}
  selector:
    matchLabels:
      holdfast.dev/kind: Database
  endpoints:
    - port: metrics
      interval: {{ $values.interval | quote }}
      relabelings:
        - action: replace
          targetLabel: job
          replacement: {{ include "holdfast.monitoring.membersJob" . | quote }}
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_holdfast_dev_kind]
          targetLabel: kind
        - action: replace
          sourceLabels: [__meta_kubernetes_service_label_holdfast_dev_name]
          targetLabel: name
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: member
{{- end }}
