{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- $isPreset := has .Values.thresholds (list "staging" "protect" "canary" "production") }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "woulddeny.name" . }}
  labels: {{- include "woulddeny.labels" . | nindent 4 }}
spec:
  # One process holds the data folder, and a NATS account takes one serve.
  replicas: 1
  serviceName: {{ include "woulddeny.name" . }}
  selector:
    matchLabels:
      {{- include "woulddeny.labels" . | nindent 6 }}
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        {{- include "woulddeny.labels" . | nindent 8 }}
        app.kubernetes.io/component: serve
      annotations: {{ toJson .Values.serve.podAnnotations }}
    spec:
      {{- include "woulddeny.pod" . | nindent 6 }}
      containers:
        - name: serve
          {{- include "woulddeny.container" . | nindent 10 }}
          args:
            - serve
            - --listen=:7878
            - --data=/data/woulddeny
            - --log-json
            - --max-size={{ int64 .Values.serve.storage.maxSizeMiB }}
            - --keep-payloads={{ .Values.keepPayloads }}
            - --replay={{ eq (int .Values.workers.replicas) 0 }}
            - --replicas={{ int .Values.nats.replicas }}
            {{- include "woulddeny.natsArgs" . | nindent 12 }}
            {{- range .Values.candidates }}
            - {{ print "--candidate=/files/" (replace "," ",/files/" .) | quote }}
            {{- end }}
            {{- with .Values.baseline }}
            - {{ print "--baseline=" (ternary . (print "/files/" (replace "," ",/files/" .)) (eq . "recorded")) | quote }}
            {{- end }}
            - {{ print "--thresholds=" (ternary "" "/files/" $isPreset) .Values.thresholds | quote }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- end }}
            {{- range .Values.serve.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- range list "token" "ingest-token" "gate-token" "metrics-token" "hook-token" "nats-token" "oidc-client-secret" "webhook" }}
            {{- include "woulddeny.secretVariable" (dict "values" $.Values "key" .) | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 7878}
          # These do not ask /healthz. That fails while NATS is away or a policy has a typo, which no restart mends.
          startupProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.serve.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: files, mountPath: /files, readOnly: true}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
            {{- include "woulddeny.mounts" . | nindent 12 }}
      volumes:
        - {name: files, configMap: {name: {{ default (include "woulddeny.name" .) .Values.filesConfigMap | quote }}}}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- include "woulddeny.volumes" . | nindent 8 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.serve.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.serve.storage.size }}}
