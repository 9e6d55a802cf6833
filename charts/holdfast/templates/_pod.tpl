{{- /* What the operator's pods and the pod of "helm test" have in common. */ -}}

{{- define "holdfast.podSpec" -}}
serviceAccountName: {{ include "holdfast.name" . }}
securityContext:
  runAsNonRoot: true
  {{- if not (include "holdfast.openShift" .) }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  seccompProfile:
    type: RuntimeDefault
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "holdfast.container" -}}
image: {{ include "holdfast.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [/usr/local/bin/holdfast-operator]
{{- with .Values.resources }}
resources: {{- toYaml . | nindent 2 }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "holdfast.args" -}}
{{- $kinds := include "holdfast.kinds" . | fromYaml | keys | sortAlpha -}}
{{- if not $kinds }}{{ fail "kinds: switch on at least one" }}{{ end -}}
{{- if include "holdfast.readsClasses" . }}{{ $kinds = append $kinds "BackupClass" }}{{ end -}}
- --image={{ include "holdfast.image" . }}
- --image-pull-policy={{ .Values.image.pullPolicy }}
- --kinds={{ join "," $kinds }}
{{- with .Values.watchNamespaces }}
- --namespaces={{ join "," . }}
{{- end }}
- --lease-name={{ include "holdfast.lease" . }}
{{- with .Values.leaseSeconds }}
- --lease-duration={{ int . }}s
{{- end }}
- --metrics-address=:{{ int .Values.metrics.port }}
- --postgres-repository={{ .Values.postgres.repository }}
- --mysql-repository={{ .Values.mysql.repository }}
- --mariadb-repository={{ .Values.mariadb.repository }}
{{- with (.Values.pooler | default dict).image }}
- --pooler-image={{ . }}
{{- end }}
- --cluster-domain={{ .Values.clusterDomain }}
- --scratch-limit={{ .Values.scratchLimit }}
- --max-checks={{ int .Values.maxChecks }}
{{- if include "holdfast.openShift" . }}
- --pod-user=0
{{- end }}
{{- range $name, $value := .Values.proxy }}
{{- with $value }}
- {{ printf "--%s=%s" (kebabcase $name) . | quote }}
{{- end }}
{{- end }}
{{- $pod := dict }}
{{- range $field, $value := .Values.jobs.pod }}
{{- if $value }}{{ $_ := set $pod $field $value }}{{ end }}
{{- end }}
{{- with $pod }}
{{- /* The kubelet expands $(NAME) in arguments, and $$ to $. */}}
- {{ printf "--pod-defaults=%s" (toJson .) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
