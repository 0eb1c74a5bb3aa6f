{{- if not .Values.filesConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "woulddeny.name" . }}
  labels: {{- include "woulddeny.labels" . | nindent 4 }}
data: {{- toYaml .Values.files | nindent 2 }}
{{- end }}
