{{- /* The cluster's own rules pass view on to edit, and edit on to admin. Only the operator writes a status. */ -}}
{{- if .Values.rbac.aggregate }}
{{- $resources := include "holdfast.kinds" . | fromYaml | values | sortAlpha }}
{{- if .Values.kinds.appInstance }}{{ $resources = append $resources "appinstances/scale" }}{{ end }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, delete, deletecollection, get, list, patch, update, watch" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "holdfast.clusterName" $ }}-{{ $role }}
  labels:
    {{- include "holdfast.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [holdfast.dev]
    resources: [{{ join ", " $resources }}]
    verbs: [{{ $verbs }}]
  {{- /* A class decides where every team's backups go, so neither role may change one. */}}
  {{- if and (eq $role "view") (include "holdfast.readsClasses" $) }}
  - apiGroups: [holdfast.dev]
    resources: [backupclasses]
    verbs: [{{ $verbs }}]
  {{- end }}
{{- end }}
{{- end }}
