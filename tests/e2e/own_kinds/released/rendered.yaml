---
apiVersion: example.com/v1
kind: WebApp
metadata:
  name: store
  namespace: default
spec:
  host: store.example.com
  image: nginxinc/nginx-unprivileged:1.28-alpine
---
apiVersion: trial.example.com/v1
kind: Keeper
metadata:
  name: keeper
  namespace: default
spec: {}
---
apiVersion: trial.example.com/v1
kind: Optioned
metadata:
  name: optioned
  namespace: default
spec: {}
---
apiVersion: trial.example.com/v1
kind: Ordered
metadata:
  name: ordered
  namespace: default
spec: {}
---
apiVersion: trial.example.com/v1
kind: Wired
metadata:
  name: wired
  namespace: default
spec: {}
---
apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  annotations:
    driftmend.dev/owned-by: example.com/WebApp/default/store
  labels:
    driftmend.dev/owner: oki3x72zd22hexsroy7vtvjm
  name: store-cache
  namespace: default
spec:
  size: 1
---
apiVersion: driftmend.dev/v1alpha1
kind: Module
metadata:
  annotations:
    driftmend.dev/owned-by: example.com/WebApp/default/store
  labels:
    driftmend.dev/owner: oki3x72zd22hexsroy7vtvjm
  name: store
  namespace: default
spec:
  env:
  - name: CACHE_ADDRESS
    value: store-cache:11211
  image: nginxinc/nginx-unprivileged:1.28-alpine
  ports:
  - containerPort: 8080
    name: http
  workerSettings:
    replicas: 2
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    driftmend.dev/owned-by: example.com/WebApp/default/store
  labels:
    driftmend.dev/owner: oki3x72zd22hexsroy7vtvjm
  name: store
  namespace: default
spec:
  rules:
  - host: store.example.com
    http:
      paths:
      - backend:
          service:
            name: store
            port:
              name: http
        path: /
        pathType: Prefix
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Keeper/default/keeper
  labels:
    driftmend.dev/owner: ne7sgvakdjklcesdrqh6orwu
  name: plain
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Keeper/default/keeper
  labels:
    driftmend.dev/owner: ne7sgvakdjklcesdrqh6orwu
  name: extra
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Keeper/default/keeper
    driftmend.dev/prune: 'false'
  labels:
    driftmend.dev/owner: ne7sgvakdjklcesdrqh6orwu
  name: protected
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Keeper/default/keeper
    driftmend.dev/prune: 'false'
  labels:
    driftmend.dev/owner: ne7sgvakdjklcesdrqh6orwu
  name: retained
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/ignore: data.seed
    driftmend.dev/owned-by: trial.example.com/Optioned/default/optioned
  labels:
    driftmend.dev/owner: ncbyvzcmot4i5qoxd56frk6p
  name: ignoring
  namespace: default
data:
  image: web:1
  seed: one
  text: one
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Optioned/default/optioned
    driftmend.dev/replace-on-changes: data.text
  labels:
    driftmend.dev/owner: ncbyvzcmot4i5qoxd56frk6p
  name: replacing
  namespace: default
data:
  image: web:1
  seed: one
  text: one
---
apiVersion: driftmend.dev/v1alpha1
kind: Module
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Ordered/default/ordered
  labels:
    driftmend.dev/owner: wc26shem63rpx2ch2fyat5yg
  name: ordered
  namespace: default
spec:
  image: web:1
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Ordered/default/ordered
  labels:
    driftmend.dev/owner: wc26shem63rpx2ch2fyat5yg
  name: first
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Ordered/default/ordered
  labels:
    driftmend.dev/owner: wc26shem63rpx2ch2fyat5yg
  name: after
  namespace: default
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Wired/default/wired
  labels:
    driftmend.dev/owner: iu4hc2i2osiebm7hwfvwdmjt
  name: wired
  namespace: default
spec:
  ports:
  - port: 80
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Wired/default/wired
  labels:
    driftmend.dev/owner: iu4hc2i2osiebm7hwfvwdmjt
  name: anchor
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    driftmend.dev/owned-by: trial.example.com/Wired/default/wired
  labels:
    driftmend.dev/owner: iu4hc2i2osiebm7hwfvwdmjt
  name: wiring
  namespace: default
data:
  both: null
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    driftmend.dev/owned-by: cache.example.com/Memcached/default/store-cache
  labels:
    app.kubernetes.io/instance: memcached-store-cache
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: store-cache
    driftmend.dev/owner: pbbk7lhltdg5qk4dhno2qpir
  name: store-cache
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels:
      cache.example.com/memcached: store-cache
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: memcached-store-cache
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: memcached
        cache.example.com/memcached: store-cache
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --port=11211
        - --memory-limit=64
        command:
        - memcached
        image: memcached:1.6.39-alpine
        livenessProbe:
          failureThreshold: 6
          periodSeconds: 10
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
        name: memcached
        ports:
        - containerPort: 11211
          name: memcached
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          periodSeconds: 5
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
        resources:
          limits:
            memory: 112Mi
          requests:
            cpu: 50m
            memory: 112Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      enableServiceLinks: false
      securityContext:
        runAsGroup: 11211
        runAsNonRoot: true
        runAsUser: 11211
        seccompProfile:
          type: RuntimeDefault
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    driftmend.dev/owned-by: cache.example.com/Memcached/default/store-cache
  labels:
    app.kubernetes.io/instance: memcached-store-cache
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: store-cache
    driftmend.dev/owner: pbbk7lhltdg5qk4dhno2qpir
  name: store-cache
  namespace: default
spec:
  clusterIP: None
  ports:
  - name: memcached
    port: 11211
    protocol: TCP
    targetPort: 11211
  selector:
    cache.example.com/memcached: store-cache
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/Module/default/store
  labels:
    app.kubernetes.io/instance: module-store
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: store
    driftmend.dev/module: store
    driftmend.dev/owner: pw5nhojvwuuqwp5ha7e6yvuy
  name: store
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      driftmend.dev/module: store
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: module-store
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: store
        driftmend.dev/module: store
    spec:
      containers:
      - env:
        - name: CACHE_ADDRESS
          value: store-cache:11211
        image: nginxinc/nginx-unprivileged:1.28-alpine
        name: app
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/Module/default/store
  labels:
    app.kubernetes.io/instance: module-store
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: store
    driftmend.dev/module: store
    driftmend.dev/owner: pw5nhojvwuuqwp5ha7e6yvuy
  name: store
  namespace: default
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    driftmend.dev/module: store
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/Module/default/ordered
  labels:
    app.kubernetes.io/instance: module-ordered
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: ordered
    driftmend.dev/module: ordered
    driftmend.dev/owner: hgj5wyzsy2ct2isvt75javva
  name: ordered
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels:
      driftmend.dev/module: ordered
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: module-ordered
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: ordered
        driftmend.dev/module: ordered
    spec:
      containers:
      - image: web:1
        name: app
