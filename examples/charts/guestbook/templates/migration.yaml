apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migration
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      securityContext: {{ include "guestbook.pod" . }}
      containers:
        - name: migrate
          image: {{ .Values.migration.image }}
          command: [echo, "migrating to {{ .Chart.AppVersion }}"]
          {{- include "guestbook.container" . | nindent 10 }}
