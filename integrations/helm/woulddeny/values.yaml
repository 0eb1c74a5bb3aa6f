# docs/kubernetes.md explains how to install the chart.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: a Secret with the key `token`. It may also have ingest-token, gate-token, metrics-token, hook-token,
# nats-token, oidc-client-secret and webhook.
secret: ""

nats:
  # Required: NATS 2.12 or later, with JetStream. Separate several servers with commas.
  url: ""
  # Copies of each stream. 0 keeps the number that they have.
  replicas: 0
  # A Secret with the key user.creds, and one with the key ca.crt.
  credentialsSecret: ""
  caSecret: ""

# Policy and thresholds files, by name. A change starts a new run without a restart.
files: {}
# A ConfigMap of your own, in the place of `files`.
filesConfigMap: ""
# Names among those files. Without a candidate, serve only records.
candidates: []
baseline: ""
# The name of one of those files, or a preset.
thresholds: staging
keepPayloads: true

# A kubernetes.io/tls Secret. A renewed certificate is used without a restart.
tlsSecret: ""

serve:
  # More flags, such as [--window=12h, --oidc-issuer=https://id.example.com].
  args: []
  podAnnotations: {}
  storage:
    className: ""
    size: 20Gi
    # The oldest traffic is deleted past this. Leave room for temporary files, and for the copy that erasing makes.
    maxSizeMiB: 8192
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "2", memory: 2Gi}

workers:
  # With 0, serve decides the calls itself. More than 16 would be idle.
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "1", memory: 768Mi}

nodeSelector: {}
tolerations: []
