{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "account" . }}
  labels: {{ include "labels" . }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}
