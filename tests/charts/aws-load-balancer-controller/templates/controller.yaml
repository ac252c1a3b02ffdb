{{- $own := dict "matchLabels" (include "selector" . | fromJson) }}
{{- $apart := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $own) }}
{{- $affinity := dict "podAntiAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list $apart)) }}
{{- $flags := dict
  "cluster-name" (required "clusterName must be set" .Values.clusterName)
  "aws-region" .Values.region
  "aws-vpc-id" .Values.vpcId
  "ingress-class" .Values.ingressClass
}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "fullname" . }}
  labels: {{ include "labels" . }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {{ toJson $own }}
  template:
    metadata:
      labels: {{ merge (include "selector" . | fromJson) .Values.podLabels | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "account" . }}
      {{- range tuple "priorityClassName" "dnsPolicy" "hostNetwork" "tolerations" "nodeSelector" "topologySpreadConstraints" }}
      {{ . }}: {{ index $.Values . | toJson }}
      {{- end }}
      affinity: {{ .Values.affinity | default $affinity | toJson }}
      volumes: [{name: cert, secret: {secretName: aws-load-balancer-tls}}]
      containers:
        - name: {{ .Chart.Name }}
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          resources: {{ toJson .Values.resources }}
          ports: [{name: webhook-server, containerPort: {{ .Values.webhookBindPort }}}]
          volumeMounts: [{name: cert, mountPath: /certificates}]
          args:
            {{- range $name, $value := $flags }}
            {{- if $value }}
            - {{ printf "--%s=%s" $name (tpl $value $) | quote }}
            {{- end }}
            {{- end }}
          env:
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
{{- with .Values.podDisruptionBudget }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "fullname" $ }}
  labels: {{ include "labels" $ }}
spec: {{ merge (dict "selector" $own) . | toJson }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ .Values.ingressClass }}
  labels: {{ include "labels" . }}
spec:
  controller: ingress.k8s.aws/alb
