{{- /* It leaves room for "-metrics" in the name of a Service. */ -}}
{{- define "holdfast.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{ .Values.fullnameOverride | default $name | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- /* Releases that watch named namespaces may have the same name, each in its own namespace. */ -}}
{{- define "holdfast.clusterName" -}}
{{ include "holdfast.name" . }}{{ if .Values.watchNamespaces }}-{{ .Release.Namespace }}{{ end }}
{{- end }}

{{- define "holdfast.lease" -}}
{{ include "holdfast.name" . }}-operator
{{- end }}

{{- define "holdfast.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "holdfast.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The pod of "helm test" must not pass for a replica. */ -}}
{{- define "holdfast.testSelectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}-test
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "holdfast.labels" -}}
{{- $own := include "holdfast.selectorLabels" . | fromYaml -}}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion -}}
{{- $_ = set $own "app.kubernetes.io/managed-by" .Release.Service -}}
{{- $_ = set $own "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_.") -}}
{{ merge $own .Values.commonLabels | toYaml }}
{{- end }}

{{- define "holdfast.subjects" -}}
- kind: ServiceAccount
  name: {{ include "holdfast.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- /* Not empty where the platform picks each pod's uid, and refuses a pod that names its own. */ -}}
{{- define "holdfast.openShift" -}}
{{- $setting := toString .Values.openShift -}}
{{- if or (eq $setting "true") (and (eq $setting "auto") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
true
{{- end -}}
{{- end }}

{{- /* Not empty where the operator reads BackupClasses. */ -}}
{{- define "holdfast.readsClasses" -}}
{{- if and .Values.kinds.backupClass .Values.kinds.databaseBackup (or (not .Values.watchNamespaces) .Values.rbac.readClasses) -}}
true
{{- end -}}
{{- end }}
