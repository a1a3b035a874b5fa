# Written by scripts/deploy. Change it in an overlay.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: driftmend
  namespace: my-team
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: driftmend
  namespace: my-team
  labels:
    app.kubernetes.io/name: driftmend
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: driftmend
subjects:
- kind: ServiceAccount
  name: driftmend
  namespace: my-team
