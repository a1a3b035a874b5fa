# `driftmend install --image` applies this file too.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: driftmend
  endpoints:
  - port: http
    path: /metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: driftmend
  namespace: driftmend-system
  labels:
    app.kubernetes.io/name: driftmend
spec:
  groups:
  - name: driftmend
    rules:
    - alert: DriftmendNoLeader
      expr: max by (namespace, job) (driftmend_leader) == 0 or absent(driftmend_leader)
      for: 5m
      labels:
        severity: critical
      annotations:
        summary: No daemon is the leader, so nothing is applied and no drift is corrected.
    - alert: DriftmendChecksStalled
      expr: time() - max by (namespace, job) (driftmend_last_check_timestamp_seconds) > 3600
      for: 5m
      labels:
        severity: warning
      annotations:
        summary: The owners have not been checked for an hour.
    - alert: DriftmendOwnersDegraded
      expr: max by (namespace, kind) (driftmend_owners{condition="Degraded",status="True"}) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Owners of the kind {{ $labels.kind }} are Degraded.
    - alert: DriftmendOwnersNotReady
      expr: max by (namespace, kind) (driftmend_owners{condition="Ready",status!="True"}) > 0
      for: "1h"
      labels:
        severity: info
      annotations:
        summary: Owners of the kind {{ $labels.kind }} have not been Ready for an hour.
    - alert: DriftmendPolicyBlocks
      expr: max by (namespace, policy) (driftmend_policy_violations{level="mandatory"}) > 0
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: The mandatory policy {{ $labels.policy }} is violated.
    - alert: DriftmendGitFetchesFailing
      expr: sum by (namespace) (increase(driftmend_git_fetches_total{result="failed"}[10m])) > 0
      for: 20m
      labels:
        severity: warning
      annotations:
        summary: Git fetches keep failing.
    - alert: DriftmendPassesErroring
      expr: sum by (namespace, kind) (increase(driftmend_passes_total{result="error"}[10m])) > 0
      for: 20m
      labels:
        severity: warning
      annotations:
        summary: Reconciles of the kind {{ $labels.kind }} keep ending in errors, so statuses may be stale.
    - alert: DriftmendApiRequestsFailing
      expr: sum by (namespace) (increase(driftmend_api_requests_total{code=~"0|401|403|429|5.."}[10m]))
        / sum by (namespace) (increase(driftmend_api_requests_total[10m])) > 0.1
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Over a tenth of the requests to the API server fail.
    - alert: DriftmendDriftKeepsReturning
      expr: sum by (namespace, kind) (increase(driftmend_drift_mended_total[15m])) > 2
      for: 30m
      labels:
        severity: warning
      annotations:
        summary: Something keeps changing children of the kind {{ $labels.kind }}.
    - alert: DriftmendQueueBacklog
      expr: max by (namespace, queue) (driftmend_queue_depth) > 100
      for: 15m
      labels:
        severity: warning
      annotations:
        summary: Over 100 owners keep waiting in the queue {{ $labels.queue }}.
    - alert: DriftmendNotificationsLost
      expr: sum by (namespace) (increase(driftmend_notifications_total{result!="sent"}[30m])) > 0
      for: 1m
      labels:
        severity: info
      annotations:
        summary: Notifications do not reach their receiver.
