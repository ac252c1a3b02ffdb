{{- if .Values.hook.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "fullname" . }}-hook
  labels: {{ include "labels" . }}
  annotations:
    helm.sh/hook: {{ .Values.hook.events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/name: hook, app.kubernetes.io/instance: {{ quote .Release.Name }}}
    spec:
      restartPolicy: OnFailure
      tolerations: {{ toJson .Values.hook.tolerations }}
      containers:
        - name: hook
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
{{- end }}
