{{/* Helm's convention: the release's name, followed by the chart's unless it holds that already. */}}
{{- define "fullname" -}}
{{- $both := printf "%s-%s" .Release.Name .Chart.Name -}}
{{ .Values.fullnameOverride | default (contains .Chart.Name .Release.Name | ternary .Release.Name $both) }}
{{- end }}

{{- define "account" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "fullname" .) "default") }}
{{- end }}

{{- define "selector" -}}
{{ dict "app.kubernetes.io/name" .Chart.Name "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- end }}

{{- define "labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version -}}
{{- $more := dict "helm.sh/chart" $chart "app.kubernetes.io/version" .Chart.AppVersion -}}
{{ merge (include "selector" . | fromJson) $more | toJson }}
{{- end }}
