---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 240
  jobTemplate:
    spec:
      backoffLimit: 0 # a sync has retried by itself, and the next one is near
      activeDeadlineSeconds: 1800
      template:
        metadata:
          labels:
            app.kubernetes.io/name: driftmend
            app.kubernetes.io/component: sync
        spec:
          serviceAccountName: driftmend
          # The Service's links would be variables named DRIFTMEND_*, which are read as flags.
          enableServiceLinks: false
          terminationGracePeriodSeconds: 30
          nodeSelector:
            kubernetes.io/os: linux
          # The image names its user. OpenShift assigns one instead, and refuses a fixed runAsUser.
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          containers:
          - name: driftmend
            image: driftmend
            args:
            - sync
            env:
            - name: DRIFTMEND_LOG_FORMAT
              value: json
            resources:
              requests:
                cpu: 100m
                memory: 384Mi
              # None on CPU: a throttled leader could miss the renewal of its Lease.
              limits:
                memory: 2Gi
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities:
                drop:
                - ALL
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - name: cache
              mountPath: /var/cache/driftmend
            - name: tmp
              mountPath: /tmp
          volumes:
          - name: cache
            emptyDir: {}
          - name: tmp
            emptyDir: {}
          restartPolicy: Never
