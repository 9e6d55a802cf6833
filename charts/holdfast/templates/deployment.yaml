{{- $selector := include "holdfast.selectorLabels" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "holdfast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
  {{- with .Values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector .Values.podLabels (include "holdfast.labels" . | fromYaml) | toYaml | nindent 8 }}
      {{- /* Istio must leave the operator's own TLS to the agents of Databases alone. */}}
      annotations: {{- merge (dict) (.Values.podAnnotations | default dict) (dict "traffic.sidecar.istio.io/excludeOutboundPorts" "8443") | toYaml | nindent 8 }}
    spec:
      {{- include "holdfast.podSpec" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        {{- $spread := set (deepCopy .) "labelSelector" (.labelSelector | default (dict "matchLabels" $selector)) }}
        {{- list $spread | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: operator
          {{- include "holdfast.container" . | nindent 10 }}
          args: {{- include "holdfast.args" . | nindent 12 }}
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - name: metrics
              containerPort: {{ int .Values.metrics.port }}
            - name: probes
              containerPort: 8081
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 3
