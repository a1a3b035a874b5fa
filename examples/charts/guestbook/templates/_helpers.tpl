{{- define "guestbook.pod" -}}
{runAsNonRoot: true, runAsUser: 101, seccompProfile: {type: RuntimeDefault}}
{{- end }}

{{- define "guestbook.container" -}}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 64Mi}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}
