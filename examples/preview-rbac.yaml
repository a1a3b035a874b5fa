# The minimum permissions for `driftmend preview`. See docs/preview.md.
#
#   kubectl apply -f examples/preview-rbac.yaml
#   kubectl create clusterrolebinding ci-preview --clusterrole driftmend-preview --user ci
#
# Add to both roles each other kind that your repository or your stacks hold.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend-preview
rules:
  # Always needed.
  - apiGroups: [driftmend.dev]
    resources: [charts, gitsyncs, modules]
    verbs: [get, list]
  - apiGroups: [cache.example.com]
    resources: [memcacheds]
    verbs: [get, list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  # The kinds of the children. Secrets belong here only if the repository or a stack holds one.
  - apiGroups: [""]
    resources: [configmaps, namespaces, services]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list]
---
# Bind this one as well for the server's own comparison. RBAC cannot tell a dry run from a write,
# so whoever holds it can really create and change these kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftmend-preview-dry-run
rules:
  - apiGroups: [driftmend.dev]
    resources: [charts, modules]
    verbs: [create, patch]
  - apiGroups: [cache.example.com]
    resources: [memcacheds]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [configmaps, namespaces, services]
    verbs: [create, patch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, patch]
