apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fullname" . }}
  labels: {{ include "labels" . }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {{ include "selector" . }}
  template:
    metadata:
      labels: {{ include "selector" . }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "account" . }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: app
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          resources: {{ toJson .Values.resources }}
          ports: [{name: http, containerPort: 8080}]
          {{- if .Values.secret }}
          envFrom: [{secretRef: {name: {{ include "fullname" . }}}}]
          {{- end }}
