{{- /* Tells this release's series from those of another. */}}
{{- define "holdfast.monitoring.job" -}}
{{ .Values.monitoring.job | default (printf "%s/%s" .Release.Namespace (include "holdfast.name" .)) }}
{{- end }}

{{- /* That of the members of Databases. It differs, so that a member that is up does not stand in for the operator. */}}
{{- define "holdfast.monitoring.membersJob" -}}
{{ include "holdfast.monitoring.job" . }}/members
{{- end }}

{{- /*
Takes the root, a kind of the Prometheus operator and its `create` value. Gives "true" or nothing.
Callers of `helm template` name an API with or without its kind, so either will do.
*/}}
{{- define "holdfast.monitoring.wanted" -}}
{{- $apis := (index . 0).Capabilities.APIVersions }}
{{- $create := index . 2 }}
{{- $served := or ($apis.Has "monitoring.coreos.com/v1") ($apis.Has (print "monitoring.coreos.com/v1/" (index . 1))) }}
{{- if or (eq $create "always") (and (eq $create "auto") $served) }}true{{ end }}
{{- end }}

{{- /*
Takes the root, a metric and any more matchers. Gives one series a resource, however many replicas
export it, and bridges a restart of the only one.
*/}}
{{- define "holdfast.monitoring.current" -}}
{{- $matchers := prepend (slice . 2) (printf "job=%q" (include "holdfast.monitoring.job" (first .))) -}}
max by (kind, namespace, name) (last_over_time({{ index . 1 }}{ {{- join ", " $matchers -}} }[5m]))
{{- end }}

{{- /* The same, with one series a member of a Database. */}}
{{- define "holdfast.monitoring.currentByMember" -}}
{{ include "holdfast.monitoring.current" . | replace "by (kind, namespace, name)" "by (kind, namespace, name, member)" }}
{{- end }}

{{- /* The same, with one series a reason. */}}
{{- define "holdfast.monitoring.currentByReason" -}}
{{ include "holdfast.monitoring.current" . | replace "by (kind, namespace, name)" "by (kind, namespace, name, reason)" }}
{{- end }}

{{- /*
A pattern for the reasons of warnings that fire HoldfastDegraded, and not HoldfastBackupWarning. They did so in 0.1.0,
and people's routing depends on it. A new reason does not belong here.
*/}}
{{- define "holdfast.monitoring.degradedWarnings" -}}
"Shrunk|PruneFailed|SharedRepository|UnreadableBackup"
{{- end }}

{{- /* These two are for Prometheus to expand. */}}
{{- define "holdfast.monitoring.resource" -}}
{{ `{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}` }}
{{- end }}

{{- /* Takes a condition's type. As a label, the reason would start a new alert each time it changed. */}}
{{- define "holdfast.monitoring.reason" -}}
{{ `{{ with printf "holdfast_resource_condition_info{kind='%s', namespace='%s', name='%s', type='` }}{{ . -}}
{{ `'}" $labels.kind $labels.namespace $labels.name | query }}{{ . | first | label "reason" }}{{ else }}not known{{ end }}` }}
{{- end }}

{{- /* Takes the root and a name. Gives a PrometheusRule of the template "holdfast.alerts.<name>". */}}
{{- define "holdfast.monitoring.rules" -}}
{{- $root := first . }}
{{- $name := last . }}
{{- $values := $root.Values.monitoring.prometheusRule }}
{{- $rules := list }}
{{- range include (print "holdfast.alerts." $name) $root | fromYamlArray }}
{{- if not (has .alert $values.disabled) }}
{{- $_ := set .annotations "runbook_url" (printf "%s#%s" $values.runbookURL (lower .alert)) }}
{{- $_ = set . "labels" (merge (dict) $values.alertLabels .labels) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- if and $rules (include "holdfast.monitoring.wanted" (list $root "PrometheusRule" $values.create)) -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "holdfast.name" $root }}-{{ $name }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- merge (dict) $values.labels (include "holdfast.labels" $root | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    - name: holdfast-{{ $name }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
