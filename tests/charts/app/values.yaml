replicaCount: 1
image: {repository: registry.invalid/app, tag: "1"}
tolerations: []
nodeSelector: {}
affinity: {}
resources: {}
podAnnotations: {}
serviceAccount: {create: false, name: "", annotations: {}}
service: {enabled: false, type: ClusterIP, annotations: {}, loadBalancerClass: ""}
# A Job that Helm runs and waits for. Like cert-manager's, it has tolerations of its own.
hook: {enabled: false, events: "post-install,post-upgrade", tolerations: []}
# If set, it goes into a Secret that the pods read.
secret: ""
