{{/* The name leaves room for "-worker" and for the suffixes that Kubernetes adds. */}}
{{- define "woulddeny.name" -}}
{{- if contains "woulddeny" .Release.Name -}}
{{- .Release.Name | trunc 44 | trimSuffix "-" -}}
{{- else -}}
{{- .Release.Name | trunc 34 | trimSuffix "-" -}}-woulddeny
{{- end -}}
{{- end -}}

{{- define "woulddeny.labels" -}}
app.kubernetes.io/name: woulddeny
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* What the pods of serve and of the workers share. */}}
{{- define "woulddeny.pod" -}}
automountServiceAccountToken: false
# Service links would add variables that start with WOULDDENY_, as settings do.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}

{{- define "woulddeny.container" -}}
image: "{{ required "set image.repository" .Values.image.repository }}:{{ required "set image.tag" .Values.image.tag }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "woulddeny.natsArgs" -}}
- {{ print "--nats=" (required "set nats.url" .Values.nats.url) | quote }}
{{- if .Values.nats.credentialsSecret }}
- --nats-creds=/nats-credentials/user.creds
{{- end }}
{{- if .Values.nats.caSecret }}
- --nats-ca=/nats-ca/ca.crt
{{- end }}
{{- end -}}

{{- define "woulddeny.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.nats.credentialsSecret }}
- {name: nats-credentials, mountPath: /nats-credentials, readOnly: true}
{{- end }}
{{- if .Values.nats.caSecret }}
- {name: nats-ca, mountPath: /nats-ca, readOnly: true}
{{- end }}
{{- end -}}

{{- define "woulddeny.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- with .Values.nats.credentialsSecret }}
- {name: nats-credentials, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- with .Values.nats.caSecret }}
- {name: nats-ca, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- end -}}

{{/* Takes the values and a key of the Secret, and gives the variable for the flag of that name. */}}
{{- define "woulddeny.secretVariable" -}}
- name: WOULDDENY_{{ .key | upper | replace "-" "_" }}
  valueFrom:
    secretKeyRef:
      name: {{ required "set secret to the name of a Secret with the key token" .values.secret | quote }}
      key: {{ .key }}
      optional: {{ ne .key "token" }}
{{- end -}}
