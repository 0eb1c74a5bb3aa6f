apiVersion: v1
kind: Service
metadata:
  name: {{ include "woulddeny.name" . }}
  labels: {{- include "woulddeny.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "woulddeny.labels" . | nindent 4 }}
    app.kubernetes.io/component: serve
  ports:
    - {name: api, port: 7878, targetPort: api}
