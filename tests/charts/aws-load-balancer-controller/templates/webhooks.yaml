{{- $service := "aws-load-balancer-webhook-service" }}
{{- $tls := .Values.keepTLSSecret | ternary (lookup "v1" "Secret" .Release.Namespace "aws-load-balancer-tls").data nil }}
{{- if not $tls }}
{{- $authority := genCAWithKey "authority" 365 (genPrivateKey "ecdsa") }}
{{- $names := list (printf "%s.%s.svc" $service .Release.Namespace) }}
{{- $issued := genSignedCertWithKey $service nil $names 365 $authority (genPrivateKey "ecdsa") }}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $issued.Cert) "tls.key" (b64enc $issued.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: aws-load-balancer-tls
  labels: {{ include "labels" . }}
data: {{ toJson $tls }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $service }}
  labels: {{ include "labels" . }}
spec:
  selector: {{ include "selector" . }}
  ports: [{name: webhook-server, port: 443, targetPort: webhook-server}]
{{- if .Values.enableServiceMutatorWebhook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: aws-load-balancer-webhook
  labels: {{ include "labels" . }}
webhooks:
  - name: mservice.elbv2.k8s.aws
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]
    objectSelector:
      matchExpressions: [{key: app.kubernetes.io/name, operator: NotIn, values: [{{ .Chart.Name }}]}]
    failurePolicy: {{ .Values.serviceMutatorWebhookConfig.failurePolicy }}
    clientConfig:
      caBundle: {{ index $tls "ca.crt" }}
      service: {name: {{ $service }}, namespace: {{ .Release.Namespace }}, path: /mutate-v1-service}
    admissionReviewVersions: [v1]
    sideEffects: None
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: aws-load-balancer-webhook
  labels: {{ include "labels" . }}
webhooks:
  - name: vingress.elbv2.k8s.aws
    rules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses], operations: [CREATE, UPDATE]}]
    failurePolicy: Fail
    clientConfig:
      caBundle: {{ index $tls "ca.crt" }}
      service: {name: {{ $service }}, namespace: {{ .Release.Namespace }}, path: /validate-networking-v1-ingress}
    admissionReviewVersions: [v1]
    sideEffects: None
