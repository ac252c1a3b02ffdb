replicaCount: 2
clusterName: ""
region: ""
vpcId: ""
image: {repository: public.ecr.aws/eks/aws-load-balancer-controller, tag: v3.5.0}
serviceAccount: {create: true, name: "", annotations: {}}
env: {}
resources: {}
hostNetwork: false
dnsPolicy: ""
priorityClassName: system-cluster-critical
podLabels: {}
podAnnotations: {}
podDisruptionBudget: {}
tolerations: []
nodeSelector: {}
# Without one, the pods prefer different nodes.
affinity: {}
topologySpreadConstraints: []
ingressClass: alb
webhookBindPort: 9443
enableServiceMutatorWebhook: true
serviceMutatorWebhookConfig: {failurePolicy: Fail}
keepTLSSecret: false
