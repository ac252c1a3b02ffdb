{{- $own := dict "matchLabels" (include "selector" . | fromJson) }}
{{- $apart := dig "podAntiAffinity" "requiredDuringSchedulingIgnoredDuringExecution" list (.Values.affinity | default dict) }}
{{- range concat $apart (.Values.topologySpreadConstraints | default list) }}
{{- $_ := set . "labelSelector" (.labelSelector | default $own) }}
{{- end }}
{{- $settings := .Values.settings }}
{{- $variables := dict
  "KARPENTER_SERVICE" (include "fullname" .)
  "CLUSTER_NAME" (required "settings.clusterName must be set" $settings.clusterName)
  "CLUSTER_ENDPOINT" $settings.clusterEndpoint
  "INTERRUPTION_QUEUE" $settings.interruptionQueue
  "ISOLATED_VPC" $settings.isolatedVPC
  "EKS_CONTROL_PLANE" $settings.eksControlPlane
}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fullname" . }}
  labels: {{ include "labels" . }}
spec:
  replicas: {{ .Values.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  selector: {{ toJson $own }}
  template:
    metadata:
      labels: {{ merge (include "selector" . | fromJson) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "account" . }}
      {{- range tuple "priorityClassName" "dnsPolicy" "hostNetwork" "tolerations" "nodeSelector" "affinity" "topologySpreadConstraints" }}
      {{ . }}: {{ index $.Values . | toJson }}
      {{- end }}
      containers:
        - name: controller
          {{- with .Values.controller.image }}
          image: {{ .repository }}:{{ .tag }}{{ with .digest }}@{{ . }}{{ end }}
          {{- end }}
          resources: {{ toJson .Values.controller.resources }}
          ports: [{name: http-metrics, containerPort: 8080}, {name: http, containerPort: 8081}]
          env:
            {{- range $name, $value := $variables }}
            {{- if $value }}
            - {name: {{ $name }}, value: {{ tpl (toString $value) $ | quote }}}
            {{- end }}
            {{- end }}
            {{- range .Values.controller.env }}
            - {{ toJson . }}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fullname" . }}
  labels: {{ include "labels" . }}
spec:
  selector: {{ include "selector" . }}
  ports: [{name: http-metrics, port: 8080, targetPort: http-metrics}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Values.podDisruptionBudget.name }}
  labels: {{ include "labels" . }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector: {{ toJson $own }}
