{{- /* "kubectl holdfast status" reads the lease to tell whether the operator runs, also for a user of one namespace. */ -}}
{{- if ne (toString .Values.rbac.publicLease) "false" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "holdfast.name" . }}-lease-reader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "holdfast.lease" . }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "holdfast.name" . }}-lease-reader
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "holdfast.name" . }}-lease-reader
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
{{- end }}
