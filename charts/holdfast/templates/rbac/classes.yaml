{{- if include "holdfast.readsClasses" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "holdfast.clusterName" . }}-classes
  labels: {{- include "holdfast.labels" . | nindent 4 }}
rules:
  - apiGroups: [holdfast.dev]
    resources: [backupclasses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "holdfast.clusterName" . }}-classes
  labels: {{- include "holdfast.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "holdfast.clusterName" . }}-classes
subjects: {{- include "holdfast.subjects" . | nindent 2 }}
{{- end }}
