# A chart that is a directory of the same repository. See docs/charts.md.
apiVersion: driftmend.dev/v1alpha1
kind: Chart
metadata:
  name: guestbook
  namespace: driftmend-system
spec:
  path: examples/charts/guestbook
  targetNamespace: guestbook
  createNamespace: true
  values:
    replicas: 2
