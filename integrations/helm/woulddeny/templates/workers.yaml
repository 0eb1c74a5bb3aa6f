{{- if gt (int .Values.workers.replicas) 0 }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "woulddeny.name" . }}-worker
  labels: {{- include "woulddeny.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.workers.replicas }}
  selector:
    matchLabels:
      {{- include "woulddeny.labels" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        {{- include "woulddeny.labels" . | nindent 8 }}
        app.kubernetes.io/component: worker
    spec:
      {{- include "woulddeny.pod" . | nindent 6 }}
      containers:
        # A worker has no port to probe. Others take over from one that hangs, and serve reports it if none does.
        - name: worker
          {{- include "woulddeny.container" . | nindent 10 }}
          args:
            - worker
            - --log-json
            {{- include "woulddeny.natsArgs" . | nindent 12 }}
          env: {{- include "woulddeny.secretVariable" (dict "values" .Values "key" "nats-token") | nindent 12 }}
          resources: {{ toJson .Values.workers.resources }}
          volumeMounts: {{- include "woulddeny.mounts" . | nindent 12 }}
      volumes: {{- include "woulddeny.volumes" . | nindent 8 }}
{{- end }}
