{{- if .Values.secret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fullname" . }}
  labels: {{ include "labels" . }}
stringData:
  SECRET: {{ quote .Values.secret }}
{{- end }}
