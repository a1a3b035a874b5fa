# Written by scripts/deploy. Change it in an overlay.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: driftmend
      app.kubernetes.io/component: daemon
  policyTypes:
  - Ingress
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    ports:
    - port: 8080
      protocol: TCP
  - from:
    - namespaceSelector:
        matchLabels:
          webhooks: enabled
    ports:
    - port: 9292
      protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: driftmend
    app.kubernetes.io/component: daemon
  ports:
  - name: http
    port: 8080
    targetPort: http
  - name: webhooks
    port: 9292
    targetPort: webhooks
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: driftmend
      app.kubernetes.io/component: daemon
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: driftmend
      app.kubernetes.io/component: daemon
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: driftmend
        app.kubernetes.io/component: daemon
    spec:
      serviceAccountName: driftmend
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: driftmend
        image: driftmend
        args:
        - run
        - --listen=:8080
        - --webhook-listen=:9292
        env:
        - name: DRIFTMEND_LOG_FORMAT
          value: json
        - name: DRIFTMEND_WATCH_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        resources:
          requests:
            cpu: 100m
            memory: 384Mi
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
        ports:
        - name: http
          containerPort: 8080
        - name: webhooks
          containerPort: 9292
        startupProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 90
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 20
          timeoutSeconds: 5
          failureThreshold: 3
        readinessProbe:
          httpGet:
            path: /readyz
            port: http
          periodSeconds: 5
          timeoutSeconds: 5
          failureThreshold: 3
      volumes:
      - name: cache
        emptyDir: {}
      - name: tmp
        emptyDir: {}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: driftmend
            app.kubernetes.io/component: daemon
