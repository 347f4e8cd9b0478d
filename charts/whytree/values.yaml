# See docs/deploying.md.

image:
  name: ""  # what you built from the Dockerfile, with its tag
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours, with the keys WHYTREE_DATABASE_URL and WHYTREE_ADMIN_KEY.
secret: whytree

# Any others from docs/settings.md, such as WHYTREE_URL_PREFIX: /whytree
settings: {}

# For large requests and the answers of jobs, on the node's disk.
scratchSize: 10Gi

web:
  replicas: 2
  # How long a pod that is being replaced goes on answering. Your balancer must have let go of it by then.
  drainSeconds: 15
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "2", memory: 4Gi}
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 4, cpuPercent: 70}

worker:
  replicas: 1
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "2", memory: 4Gi}
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 4, cpuPercent: 70}

migration:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {cpu: "1", memory: 1Gi}

service:
  type: ClusterIP
  port: 80

serviceMonitor:
  enabled: false
  labels: {}
  # The entry of the Secret that holds a key. The role `predict` will do.
  secretKey: METRICS_KEY

dask:
  scheduler: ""  # such as tcp://dask-scheduler:8786

nodeSelector: {}
tolerations: []
