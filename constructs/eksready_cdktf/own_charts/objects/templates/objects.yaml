{{- /* Nothing goes through tpl, so braces in the values stay text. */}}
{{- range .Values.objects }}
---
{{ toJson . }}
{{- end }}
