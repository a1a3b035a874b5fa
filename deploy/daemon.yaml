# `driftmend install --image` applies this file too.
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: driftmend
  namespace: driftmend-system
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
  namespace: driftmend-system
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
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: driftmend
      app.kubernetes.io/component: daemon
  maxUnavailable: 1
  # An API outage makes both pods unready, and that must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftmend
  namespace: driftmend-system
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
        - run
        - --listen=:8080
        - --webhook-listen=:9292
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
