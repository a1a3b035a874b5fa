# Written by scripts/deploy. Change it in an overlay.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend
  labels:
    app.kubernetes.io/name: driftmend
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - driftmend.dev
  resources:
  - charts
  - gitsyncs
  - modules
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/status
  verbs:
  - patch
- apiGroups:
  - driftmend.dev
  resources:
  - charts/status
  - gitsyncs/status
  - modules/status
  verbs:
  - patch
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/finalizers
  verbs:
  - update
- apiGroups:
  - driftmend.dev
  resources:
  - charts/finalizers
  - gitsyncs/finalizers
  - modules/finalizers
  verbs:
  - update
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
  - watch
- apiGroups:
  - keda.sh
  resources:
  - scaledobjects
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  - pods
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - list
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  resourceNames:
  - charts.driftmend.dev
  - gitsyncs.driftmend.dev
  - memcacheds.cache.example.com
  - modules.driftmend.dev
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: driftmend
  labels:
    app.kubernetes.io/name: driftmend
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: driftmend
subjects:
- kind: ServiceAccount
  name: driftmend
  namespace: driftmend-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - list
  - create
  - update
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: driftmend
subjects:
- kind: ServiceAccount
  name: driftmend
  namespace: driftmend-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend-tenant
  labels:
    app.kubernetes.io/name: driftmend
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:charts.driftmend.dev:admin
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - charts
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - driftmend.dev
  resources:
  - charts/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:charts.driftmend.dev:editor
  labels:
    app.kubernetes.io/name: driftmend
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - charts
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - driftmend.dev
  resources:
  - charts/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:charts.driftmend.dev:viewer
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - charts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - driftmend.dev
  resources:
  - charts/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:gitsyncs.driftmend.dev:admin
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:gitsyncs.driftmend.dev:editor
  labels:
    app.kubernetes.io/name: driftmend
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:gitsyncs.driftmend.dev:viewer
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - driftmend.dev
  resources:
  - gitsyncs/status
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:memcacheds.cache.example.com:admin
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/status
  - memcacheds/scale
  verbs:
  - get
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/scale
  verbs:
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:memcacheds.cache.example.com:editor
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/status
  - memcacheds/scale
  verbs:
  - get
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/scale
  verbs:
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:memcacheds.cache.example.com:viewer
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cache.example.com
  resources:
  - memcacheds/status
  - memcacheds/scale
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:modules.driftmend.dev:admin
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-admin: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - modules
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - driftmend.dev
  resources:
  - modules/status
  - modules/scale
  verbs:
  - get
- apiGroups:
  - driftmend.dev
  resources:
  - modules/scale
  verbs:
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:modules.driftmend.dev:editor
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - modules
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - driftmend.dev
  resources:
  - modules/status
  - modules/scale
  verbs:
  - get
- apiGroups:
  - driftmend.dev
  resources:
  - modules/scale
  verbs:
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend:modules.driftmend.dev:viewer
  labels:
    app.kubernetes.io/name: driftmend
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - driftmend.dev
  resources:
  - modules
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - driftmend.dev
  resources:
  - modules/status
  - modules/scale
  verbs:
  - get
