replicas: 2
settings: {clusterName: "", clusterEndpoint: "", interruptionQueue: "", isolatedVPC: false, eksControlPlane: false}
serviceAccount: {create: true, name: "", annotations: {}}
controller:
  image: {repository: public.ecr.aws/karpenter/controller, tag: 1.14.1, digest: ""}
  env: []
  resources: {}
dnsPolicy: ClusterFirst
hostNetwork: false
priorityClassName: system-cluster-critical
podLabels: {}
podAnnotations: {}
podDisruptionBudget: {name: karpenter, maxUnavailable: 1}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
nodeSelector: {kubernetes.io/os: linux}
# A term without a labelSelector is about the controller's own pods.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]
topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
