kind: Namespace
apiVersion: v1
metadata:
  name: driftmend-system
  uid: "16637c9d-5369-423b-882b-b04f91d603c6"
  creationTimestamp: "2026-12-26T09:37:05Z"
  labels:
    kubernetes.io/metadata.name: driftmend-system
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  managedFields:
  - manager: driftmend-install
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:pod-security.kubernetes.io/enforce: {}
          f:pod-security.kubernetes.io/warn: {}
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
kind: Namespace
apiVersion: v1
metadata:
  name: shop
  uid: "59b9d190-2c33-49ff-9823-69d6f30f8a9d"
  creationTimestamp: "2026-12-26T09:37:13Z"
  labels:
    driftmend.dev/owner: eorw56y5sf7fredwvc5y6fov
    kubernetes.io/metadata.name: shop
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/root
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:13Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
kind: Namespace
apiVersion: v1
metadata:
  name: pages
  uid: e7589fb7-cf4d-4cce-8393-6e8554cb8d6f
  creationTimestamp: "2026-12-26T09:37:09Z"
  labels:
    kubernetes.io/metadata.name: pages
  managedFields:
  - manager: tests
    operation: Update
    apiVersion: v1
    time: "2026-12-26T09:37:09Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          ".": {}
          f:kubernetes.io/metadata.name: {}
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
kind: Namespace
apiVersion: v1
metadata:
  name: legacy
  uid: bc47773c-e974-4239-be5d-6ac455901328
  creationTimestamp: "2026-12-26T09:37:09Z"
  labels:
    kubernetes.io/metadata.name: legacy
  managedFields:
  - manager: tests
    operation: Update
    apiVersion: v1
    time: "2026-12-26T09:37:09Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          ".": {}
          f:kubernetes.io/metadata.name: {}
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
kind: Namespace
apiVersion: v1
metadata:
  name: broken
  uid: c4506a05-3fdb-4741-a451-677f5c79cfcf
  creationTimestamp: "2026-12-26T09:37:09Z"
  labels:
    kubernetes.io/metadata.name: broken
  managedFields:
  - manager: tests
    operation: Update
    apiVersion: v1
    time: "2026-12-26T09:37:09Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          ".": {}
          f:kubernetes.io/metadata.name: {}
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: driftmend.dev/v1alpha1
kind: GitSync
metadata:
  creationTimestamp: "2026-12-26T09:37:09Z"
  generation: 1
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        ".": {}
        f:defaultNamespace: {}
        f:deletionPolicy: {}
        f:path: {}
        f:prune:
          ".": {}
          f:allowEmpty: {}
          f:enabled: {}
          f:maxPercent: {}
        f:repo: {}
    manager: tests
    operation: Update
    time: "2026-12-26T09:37:09Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:counts:
          ".": {}
          f:applied: {}
          f:children: {}
          f:failed: {}
          f:ready: {}
        f:enforcedRevision: {}
        f:enforcedSource: {}
        f:failures: {}
        f:fetchedRevision: {}
        f:history: {}
        f:kinds: {}
        f:observedGeneration: {}
        f:reconciledBy:
          ".": {}
          f:policies: {}
          f:schedule: {}
          f:stacks: {}
          f:timezone: {}
          f:version: {}
        f:revision: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:19Z"
  name: broken
  namespace: driftmend-system
  uid: "1346213b-32ca-4f3b-a5e6-fb4978dce426"
spec:
  defaultNamespace: broken
  deletionPolicy: Orphan
  path: broken
  prune:
    allowEmpty: false
    enabled: true
    maxPercent: 50
  repo: deploy
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: 'broken/carts.yaml:6: Memcached broken/carts: spec.size is 5; it must
      be from 1 to 3'
    observedGeneration: 1
    reason: InvalidManifest
    status: 'False'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: 'broken/carts.yaml:6: Memcached broken/carts: spec.size is 5; it must
      be from 1 to 3'
    observedGeneration: 1
    reason: InvalidManifest
    status: 'False'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: 'not available: Memcached broken/carts'
    observedGeneration: 1
    reason: Unavailable
    status: 'False'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:13Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: 'broken/carts.yaml:6: Memcached broken/carts: spec.size is 5; it must
      be from 1 to 3'
    observedGeneration: 1
    reason: InvalidManifest
    status: 'True'
    type: Degraded
  counts:
    applied: 1
    children: 1
    failed: 1
    ready: 1
  enforcedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  enforcedSource: "4c686679c3825882"
  failures:
  - message: 'broken/carts.yaml:6: Memcached broken/carts: spec.size is 5; it must
      be from 1 to 3'
    reason: InvalidManifest
  fetchedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  history:
  - ready: false
    revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
    subject: Change the settings and remove most pages
    time: "2026-12-26T09:37:19Z"
  - ready: true
    revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
    subject: Open the shop
    time: "2026-12-26T09:37:12Z"
  kinds:
  - cache.example.com/v1alpha1/Memcached
  - v1/ConfigMap
  observedGeneration: 1
  reconciledBy:
    policies: "005e14556f88"
    schedule: "@every 1s"
    stacks: "4a2eef8cba3e"
    timezone: UTC
    version: "0.1.0"
  revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
---
apiVersion: driftmend.dev/v1alpha1
kind: GitSync
metadata:
  annotations:
    driftmend.dev/hold: b08775e785e3c9c856b1b2245ecf2d67596b4a90
  creationTimestamp: "2026-12-26T09:37:09Z"
  generation: 1
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        ".": {}
        f:defaultNamespace: {}
        f:deletionPolicy: {}
        f:path: {}
        f:prune:
          ".": {}
          f:allowEmpty: {}
          f:enabled: {}
          f:maxPercent: {}
        f:repo: {}
    manager: tests
    operation: Update
    time: "2026-12-26T09:37:09Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:counts:
          ".": {}
          f:applied: {}
          f:children: {}
          f:failed: {}
          f:ready: {}
        f:enforcedRevision: {}
        f:enforcedSource: {}
        f:failures: {}
        f:fetchedRevision: {}
        f:history: {}
        f:kinds: {}
        f:observedGeneration: {}
        f:reconciledBy:
          ".": {}
          f:policies: {}
          f:schedule: {}
          f:stacks: {}
          f:timezone: {}
          f:version: {}
        f:revision: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:21Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          ".": {}
          f:driftmend.dev/hold: {}
    manager: driftmend-control
    operation: Update
    time: "2026-12-26T09:37:21Z"
  name: legacy
  namespace: driftmend-system
  uid: "17ee82f2-1fb3-4e4a-a357-3358e085b066"
spec:
  defaultNamespace: legacy
  deletionPolicy: Orphan
  path: legacy
  prune:
    allowEmpty: false
    enabled: true
    maxPercent: 50
  repo: deploy
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:13Z"
    message: all children are as intended and healthy
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:21Z"
    message: held at commit b08775e785e3 until `driftmend resume gitsync/legacy`
    observedGeneration: 1
    reason: RolledBack
    status: 'False'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:13Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:13Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:13Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  counts:
    applied: 1
    children: 1
    failed: 0
    ready: 1
  enforcedRevision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
  enforcedSource: c8b62182e19f079b
  failures:
  - message: held at commit b08775e785e3 until `driftmend resume gitsync/legacy`
    reason: RolledBack
  fetchedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  history:
  - ready: true
    revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
    subject: Change the settings and remove most pages
    time: "2026-12-26T09:37:19Z"
  - ready: true
    revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
    subject: Open the shop
    time: "2026-12-26T09:37:12Z"
  kinds:
  - v1/ConfigMap
  observedGeneration: 1
  reconciledBy:
    policies: "005e14556f88"
    schedule: "@every 1s"
    stacks: "4a2eef8cba3e"
    timezone: UTC
    version: "0.1.0"
  revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
---
apiVersion: driftmend.dev/v1alpha1
kind: GitSync
metadata:
  creationTimestamp: "2026-12-26T09:37:09Z"
  generation: 1
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        ".": {}
        f:defaultNamespace: {}
        f:deletionPolicy: {}
        f:path: {}
        f:prune:
          ".": {}
          f:allowEmpty: {}
          f:enabled: {}
          f:maxPercent: {}
        f:repo: {}
    manager: tests
    operation: Update
    time: "2026-12-26T09:37:09Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:counts:
          ".": {}
          f:applied: {}
          f:children: {}
          f:failed: {}
          f:ready: {}
        f:enforcedRevision: {}
        f:enforcedSource: {}
        f:failures: {}
        f:fetchedRevision: {}
        f:history: {}
        f:kinds: {}
        f:observedGeneration: {}
        f:reconciledBy:
          ".": {}
          f:policies: {}
          f:schedule: {}
          f:stacks: {}
          f:timezone: {}
          f:version: {}
        f:revision: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:19Z"
  name: pages
  namespace: driftmend-system
  uid: b4c45da2-1ac8-4313-8ee5-76e02ba685b7
spec:
  defaultNamespace: pages
  deletionPolicy: Orphan
  path: pages
  prune:
    allowEmpty: false
    enabled: true
    maxPercent: 50
  repo: deploy
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: "7 of 8 children would be deleted, more than spec.prune.maxPercent (50)\
      \ allows: ConfigMap pages/page-1, ConfigMap pages/page-2, ConfigMap pages/page-3\
      \ and others; if that is meant, run `driftmend approve pages --revision 5311c76fd39d`"
    observedGeneration: 1
    reason: PruneHeld
    status: 'False'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:19Z"
    message: "7 of 8 children would be deleted, more than spec.prune.maxPercent (50)\
      \ allows: ConfigMap pages/page-1, ConfigMap pages/page-2, ConfigMap pages/page-3\
      \ and others; if that is meant, run `driftmend approve pages --revision 5311c76fd39d`"
    observedGeneration: 1
    reason: PruneHeld
    status: 'False'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:14Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:14Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:14Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  counts:
    applied: 8
    children: 8
    failed: 0
    ready: 8
  enforcedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  enforcedSource: "5552bf196b687635"
  failures:
  - message: "7 of 8 children would be deleted, more than spec.prune.maxPercent (50)\
      \ allows: ConfigMap pages/page-1, ConfigMap pages/page-2, ConfigMap pages/page-3\
      \ and others; if that is meant, run `driftmend approve pages --revision 5311c76fd39d`"
    reason: PruneHeld
  fetchedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  history:
  - ready: false
    revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
    subject: Change the settings and remove most pages
    time: "2026-12-26T09:37:19Z"
  - ready: true
    revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
    subject: Open the shop
    time: "2026-12-26T09:37:12Z"
  kinds:
  - v1/ConfigMap
  observedGeneration: 1
  reconciledBy:
    policies: "005e14556f88"
    schedule: "@every 1s"
    stacks: "4a2eef8cba3e"
    timezone: UTC
    version: "0.1.0"
  revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
---
apiVersion: driftmend.dev/v1alpha1
kind: GitSync
metadata:
  creationTimestamp: "2026-12-26T09:37:08Z"
  generation: 1
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        ".": {}
        f:defaultNamespace: {}
        f:deletionPolicy: {}
        f:path: {}
        f:prune:
          ".": {}
          f:allowEmpty: {}
          f:enabled: {}
          f:maxPercent: {}
        f:repo: {}
    manager: tests
    operation: Update
    time: "2026-12-26T09:37:08Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:counts:
          ".": {}
          f:applied: {}
          f:children: {}
          f:failed: {}
          f:ready: {}
        f:enforcedRevision: {}
        f:enforcedSource: {}
        f:fetchedRevision: {}
        f:history: {}
        f:kinds: {}
        f:observedGeneration: {}
        f:reconciledBy:
          ".": {}
          f:policies: {}
          f:schedule: {}
          f:stacks: {}
          f:timezone: {}
          f:version: {}
        f:revision: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:23Z"
  name: root
  namespace: driftmend-system
  uid: "1535f1f8-bf81-4414-9723-5d9bf786c845"
spec:
  defaultNamespace: default
  deletionPolicy: Orphan
  path: root
  prune:
    allowEmpty: false
    enabled: true
    maxPercent: 50
  repo: deploy
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'GitSync driftmend-system/shop: it is not ready yet'
    observedGeneration: 1
    reason: Progressing
    status: 'False'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:14Z"
    message: all children are as intended
    observedGeneration: 1
    reason: Synced
    status: 'True'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:18Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'GitSync driftmend-system/shop: it is not ready yet'
    observedGeneration: 1
    reason: Progressing
    status: 'True'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:14Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  counts:
    applied: 2
    children: 2
    failed: 0
    ready: 1
  enforcedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  enforcedSource: "5805af976d93be8f"
  fetchedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  history:
  - ready: true
    revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
    subject: Change the settings and remove most pages
    time: "2026-12-26T09:37:19Z"
  - ready: true
    revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
    subject: Open the shop
    time: "2026-12-26T09:37:12Z"
  kinds:
  - driftmend.dev/v1alpha1/GitSync
  - v1/Namespace
  observedGeneration: 1
  reconciledBy:
    policies: "005e14556f88"
    schedule: "@every 1s"
    stacks: "4a2eef8cba3e"
    timezone: UTC
    version: "0.1.0"
  revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
---
apiVersion: driftmend.dev/v1alpha1
kind: GitSync
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/root
  creationTimestamp: "2026-12-26T09:37:13Z"
  finalizers:
  - driftmend.dev/prune
  generation: 1
  labels:
    driftmend.dev/owner: eorw56y5sf7fredwvc5y6fov
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:defaultNamespace: {}
        f:deletionPolicy: {}
        f:path: {}
        f:repo: {}
    manager: driftmend
    operation: Apply
    time: "2026-12-26T09:37:13Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          ".": {}
          v:"driftmend.dev/prune": {}
    manager: driftmend-finalizer
    operation: Update
    time: "2026-12-26T09:37:14Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:counts:
          ".": {}
          f:applied: {}
          f:children: {}
          f:failed: {}
          f:ready: {}
        f:enforcedRevision: {}
        f:enforcedSource: {}
        f:fetchedRevision: {}
        f:history: {}
        f:kinds: {}
        f:observedGeneration: {}
        f:reconciledBy:
          ".": {}
          f:policies: {}
          f:schedule: {}
          f:stacks: {}
          f:timezone: {}
          f:version: {}
        f:revision: {}
        f:startedJobs: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:23Z"
  name: shop
  namespace: driftmend-system
  uid: "17825da6-5f73-4993-b844-2a2cbeae09e0"
spec:
  defaultNamespace: shop
  deletionPolicy: Delete
  path: shop
  prune:
    allowEmpty: false
    enabled: true
    maxPercent: 50
  repo: deploy
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'Memcached shop/frozen: it is not ready yet'
    observedGeneration: 1
    reason: Progressing
    status: 'False'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: 'all children are as intended; Deployment shop/plain: advisory policy
      resource-requests: container "main" requests no cpu or memory; set resources.requests.cpu
      and resources.requests.memory; Deployment shop/plain: advisory policy run-as-non-root:
      container "main" may run as root; set securityContext.runAsNonRoot to true;
      Job shop/migrate: advisory policy resource-requests: container "main" requests
      no cpu or memory; set resources.requests.cpu and resources.requests.memory;
      Job shop/migrate: advisory policy run-as-non-root: container "main" may run
      as root; set securityContext.runAsNonRoot to true'
    observedGeneration: 1
    reason: Synced
    status: 'True'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'Memcached shop/frozen: it is not ready yet'
    observedGeneration: 1
    reason: Progressing
    status: 'True'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  counts:
    applied: 8
    children: 7
    failed: 0
    ready: 6
  enforcedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  enforcedSource: ef2106d7a7ad7320
  fetchedRevision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  history:
  - ready: true
    revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
    subject: Change the settings and remove most pages
    time: "2026-12-26T09:37:19Z"
  - ready: true
    revision: b08775e785e3c9c856b1b2245ecf2d67596b4a90
    subject: Open the shop
    time: "2026-12-26T09:37:14Z"
  kinds:
  - apps/v1/Deployment
  - batch/v1/Job
  - cache.example.com/v1alpha1/Memcached
  - driftmend.dev/v1alpha1/Module
  - v1/ConfigMap
  - v1/Secret
  - v1/Service
  observedGeneration: 1
  reconciledBy:
    policies: "005e14556f88"
    schedule: "@every 1s"
    stacks: "4a2eef8cba3e"
    timezone: UTC
    version: "0.1.0"
  revision: "5311c76fd39d712c7650b2d6d88b21b486c7cc03"
  startedJobs:
  - Job/shop/migrate@b40cc9892283
---
apiVersion: driftmend.dev/v1alpha1
kind: Module
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  creationTimestamp: "2026-12-26T09:37:14Z"
  generation: 1
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  managedFields:
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:image: {}
        f:ports:
          k:{"containerPort":80,"protocol":"TCP"}:
            ".": {}
            f:containerPort: {}
            f:name: {}
        f:workerSettings:
          f:replicas: {}
    manager: driftmend
    operation: Apply
    time: "2026-12-26T09:37:14Z"
  - apiVersion: driftmend.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:selector: {}
        f:sourceFile: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:17Z"
  name: web
  namespace: shop
  uid: b25c9f70-f052-43d9-8e13-000caacf50bb
spec:
  image: registry.example/web:1.0
  ports:
  - containerPort: 80
    name: http
    protocol: TCP
  workerSettings:
    replicas: 2
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: all children are as intended and healthy
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: 'all children are as intended; Deployment shop/web: advisory policy resource-requests:
      container "app" requests no cpu or memory; set resources.requests.cpu and resources.requests.memory;
      Deployment shop/web: advisory policy run-as-non-root: container "app" may run
      as root; set securityContext.runAsNonRoot to true'
    observedGeneration: 1
    reason: Synced
    status: 'True'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  selector: driftmend.dev/module=web
  sourceFile: shop/web.yaml
---
apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  creationTimestamp: "2026-12-26T09:37:14Z"
  generation: 1
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  managedFields:
  - apiVersion: cache.example.com/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:size: {}
    manager: driftmend
    operation: Apply
    time: "2026-12-26T09:37:14Z"
  - apiVersion: cache.example.com/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:selector: {}
        f:sourceFile: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:17Z"
  name: carts
  namespace: shop
  uid: "0e931055-605c-424a-9bc9-01eb2631e80f"
spec:
  containerPort: 11211
  image: memcached:1.6.39-alpine
  memoryLimitMB: 64
  size: 2
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: all children are as intended and healthy
    observedGeneration: 1
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: all children are as intended
    observedGeneration: 1
    reason: Synced
    status: 'True'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:17Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  selector: cache.example.com/memcached=carts
  sourceFile: shop/carts.yaml
---
apiVersion: cache.example.com/v1alpha1
kind: Memcached
metadata:
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
    driftmend.dev/suspend: An incident
  creationTimestamp: "2026-12-26T09:37:14Z"
  generation: 1
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  managedFields:
  - apiVersion: cache.example.com/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:size: {}
    manager: driftmend
    operation: Apply
    time: "2026-12-26T09:37:14Z"
  - apiVersion: cache.example.com/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/suspend: {}
    manager: driftmend-control
    operation: Update
    time: "2026-12-26T09:37:23Z"
  - apiVersion: cache.example.com/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Degraded"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Synced"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:selector: {}
        f:sourceFile: {}
    manager: driftmend
    operation: Update
    subresource: status
    time: "2026-12-26T09:37:24Z"
  name: frozen
  namespace: shop
  uid: d51d4920-ac30-4d79-b58b-a6a1be1c3eb0
spec:
  containerPort: 11211
  image: memcached:1.6.39-alpine
  memoryLimitMB: 64
  size: 1
status:
  conditions:
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'Memcached shop/frozen is suspended (An incident): Deployment shop/frozen
      (changed by kubectl-edit): spec.replicas is 3, not 1'
    observedGeneration: 1
    reason: Suspended
    status: 'False'
    type: Ready
  - lastTransitionTime: "2026-12-26T09:37:23Z"
    message: 'Memcached shop/frozen is suspended (An incident): Deployment shop/frozen
      (changed by kubectl-edit): spec.replicas is 3, not 1'
    observedGeneration: 1
    reason: Suspended
    status: 'False'
    type: Synced
  - lastTransitionTime: "2026-12-26T09:37:24Z"
    message: every workload has its minimum of ready pods
    observedGeneration: 1
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: "2026-12-26T09:37:24Z"
    message: nothing is under way
    observedGeneration: 1
    reason: Settled
    status: 'False'
    type: Progressing
  - lastTransitionTime: "2026-12-26T09:37:15Z"
    message: nothing has failed
    observedGeneration: 1
    reason: Healthy
    status: 'False'
    type: Degraded
  observedGeneration: 1
  readyReplicas: 3
  replicas: 3
  selector: cache.example.com/memcached=frozen
  sourceFile: shop/frozen.yaml
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  uid: "43553fc0-59c3-40b3-b422-851c4f0e0ec2"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:19Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: two
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-0
  namespace: pages
  uid: a7d66390-2e69-4149-a70f-59442a8b0fc4
  creationTimestamp: "2026-12-26T09:37:13Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:13Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-1
  namespace: pages
  uid: "099ec57d-4010-4229-b6e7-097346bf0fb3"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-2
  namespace: pages
  uid: a6a5be4e-7c7c-484b-a89d-ae9b0b892d39
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-3
  namespace: pages
  uid: cb5b6126-a6bc-42e2-b3a9-b0e480481ecf
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-4
  namespace: pages
  uid: "12e8216f-7f41-428c-b5b4-b661d17cf0d5"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-5
  namespace: pages
  uid: fc662e25-a7ab-46bf-9aee-642e45fc75f7
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-6
  namespace: pages
  uid: "138ac503-6874-4505-bc04-c882f828d30a"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: page-7
  namespace: pages
  uid: "5943a12a-c61b-4219-8267-93a19bf68398"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: pnfpbjeh2ys45ylh4ios4snw
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/pages
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: value
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: legacy
  uid: e5ee1929-8b7a-410d-9cb7-27fd640a35ff
  creationTimestamp: "2026-12-26T09:37:13Z"
  labels:
    driftmend.dev/owner: tx6eymigoli5ls2eels5bvum
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/legacy
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:21Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: one
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: broken
  uid: "76c6ac4f-4f5f-4d6d-b74b-004dd57fa8e2"
  creationTimestamp: "2026-12-26T09:37:13Z"
  labels:
    driftmend.dev/owner: vcmvdtfo2ycovslia5uf7hij
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/broken
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:19Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:key: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  key: two
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: shop
  uid: "8d85fd3b-8134-4514-bdbc-7c2e9b1a0075"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:data:
        f:password: {}
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
data:
  password: Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  name: carts
  namespace: shop
  uid: "7ee4777d-dc2c-47cb-8953-9135f98770c6"
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: memcached-carts
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: carts
    driftmend.dev/owner: wmzl2x26y2zjzti3bmljlfzm
  annotations:
    driftmend.dev/owned-by: cache.example.com/Memcached/shop/carts
  ownerReferences:
  - apiVersion: cache.example.com/v1alpha1
    kind: Memcached
    name: carts
    uid: "0e931055-605c-424a-9bc9-01eb2631e80f"
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:cache.example.com/memcached: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"0e931055-605c-424a-9bc9-01eb2631e80f"}: {}
      f:spec:
        f:clusterIP: {}
        f:ports:
          k:{"port":11211,"protocol":"TCP"}:
            ".": {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
spec:
  ports:
  - name: memcached
    protocol: TCP
    port: 11211
    targetPort: 11211
  selector:
    cache.example.com/memcached: carts
  clusterIP: None
  clusterIPs:
  - None
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  name: frozen
  namespace: shop
  uid: "898b9487-af1e-406e-8085-f65e23ca808b"
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: memcached-frozen
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: frozen
    driftmend.dev/owner: sydsfjgidqbr7nczwoe4wrfz
  annotations:
    driftmend.dev/owned-by: cache.example.com/Memcached/shop/frozen
  ownerReferences:
  - apiVersion: cache.example.com/v1alpha1
    kind: Memcached
    name: frozen
    uid: d51d4920-ac30-4d79-b58b-a6a1be1c3eb0
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:cache.example.com/memcached: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"d51d4920-ac30-4d79-b58b-a6a1be1c3eb0"}: {}
      f:spec:
        f:clusterIP: {}
        f:ports:
          k:{"port":11211,"protocol":"TCP"}:
            ".": {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
spec:
  ports:
  - name: memcached
    protocol: TCP
    port: 11211
    targetPort: 11211
  selector:
    cache.example.com/memcached: frozen
  clusterIP: None
  clusterIPs:
  - None
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  name: plain
  namespace: shop
  uid: "5131b794-f5d1-4fd9-9a40-1bffaf4b183d"
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  annotations:
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            ".": {}
            f:name: {}
            f:port: {}
        f:selector: {}
spec:
  ports:
  - name: http
    protocol: TCP
    port: 80
    targetPort: 80
  selector:
    app: plain
  clusterIP: "10.96.131.54"
  clusterIPs:
  - "10.96.131.54"
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  uid: "05ff8d82-87c8-4a9a-a507-25bd7ff420fe"
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: module-web
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: web
    driftmend.dev/module: web
    driftmend.dev/owner: vdzpxo3i2pl7cw537ozs7ldc
  annotations:
    driftmend.dev/owned-by: driftmend.dev/Module/shop/web
  ownerReferences:
  - apiVersion: driftmend.dev/v1alpha1
    kind: Module
    name: web
    uid: b25c9f70-f052-43d9-8e13-000caacf50bb
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:driftmend.dev/module: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"b25c9f70-f052-43d9-8e13-000caacf50bb"}: {}
      f:spec:
        f:ports:
          k:{"port":80,"protocol":"TCP"}:
            ".": {}
            f:name: {}
            f:port: {}
            f:protocol: {}
            f:targetPort: {}
        f:selector: {}
spec:
  ports:
  - name: http
    protocol: TCP
    port: 80
    targetPort: 80
  selector:
    driftmend.dev/module: web
  clusterIP: "10.96.83.206"
  clusterIPs:
  - "10.96.83.206"
  type: ClusterIP
  sessionAffinity: None
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  internalTrafficPolicy: Cluster
status:
  loadBalancer: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: carts
  namespace: shop
  uid: "7de2d80c-4ac5-4d6c-9f43-a24af38088e5"
  generation: 1
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: memcached-carts
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: carts
    driftmend.dev/owner: wmzl2x26y2zjzti3bmljlfzm
  annotations:
    deployment.kubernetes.io/revision: "1"
    driftmend.dev/owned-by: cache.example.com/Memcached/shop/carts
  ownerReferences:
  - apiVersion: cache.example.com/v1alpha1
    kind: Memcached
    name: carts
    uid: "0e931055-605c-424a-9bc9-01eb2631e80f"
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: apps/v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:cache.example.com/memcached: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"0e931055-605c-424a-9bc9-01eb2631e80f"}: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app.kubernetes.io/instance: {}
              f:app.kubernetes.io/managed-by: {}
              f:app.kubernetes.io/name: {}
              f:cache.example.com/memcached: {}
          f:spec:
            f:automountServiceAccountToken: {}
            f:containers:
              k:{"name":"memcached"}:
                ".": {}
                f:args: {}
                f:command: {}
                f:image: {}
                f:livenessProbe:
                  f:failureThreshold: {}
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                  f:timeoutSeconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":11211,"protocol":"TCP"}:
                    ".": {}
                    f:containerPort: {}
                    f:name: {}
                    f:protocol: {}
                f:readinessProbe:
                  f:failureThreshold: {}
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                  f:timeoutSeconds: {}
                f:resources:
                  f:limits:
                    f:memory: {}
                  f:requests:
                    f:cpu: {}
                    f:memory: {}
                f:securityContext:
                  f:allowPrivilegeEscalation: {}
                  f:capabilities:
                    f:drop: {}
                  f:readOnlyRootFilesystem: {}
            f:enableServiceLinks: {}
            f:securityContext:
              f:runAsGroup: {}
              f:runAsNonRoot: {}
              f:runAsUser: {}
              f:seccompProfile:
                f:type: {}
  - manager: kube-controller-manager
    operation: Update
    apiVersion: apps/v1
    time: "2026-12-26T09:37:16Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    subresource: status
spec:
  replicas: 2
  selector:
    matchLabels:
      cache.example.com/memcached: carts
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: memcached-carts
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: memcached
        cache.example.com/memcached: carts
    spec:
      containers:
      - name: memcached
        image: memcached:1.6.39-alpine
        command:
        - memcached
        args:
        - "--port=11211"
        - "--memory-limit=64"
        ports:
        - name: memcached
          containerPort: 11211
          protocol: TCP
        resources:
          limits:
            memory: "112Mi"
          requests:
            cpu: "50m"
            memory: "112Mi"
        livenessProbe:
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
          periodSeconds: 10
          successThreshold: 1
          failureThreshold: 6
        readinessProbe:
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
          periodSeconds: 5
          successThreshold: 1
          failureThreshold: 3
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
        securityContext:
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 11211
        runAsGroup: 11211
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      schedulerName: default-scheduler
      enableServiceLinks: false
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frozen
  namespace: shop
  uid: db3e938a-c34d-48b6-ac78-40667babf1a1
  generation: 2
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: memcached-frozen
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: memcached
    cache.example.com/memcached: frozen
    driftmend.dev/owner: sydsfjgidqbr7nczwoe4wrfz
  annotations:
    deployment.kubernetes.io/revision: "1"
    driftmend.dev/owned-by: cache.example.com/Memcached/shop/frozen
  ownerReferences:
  - apiVersion: cache.example.com/v1alpha1
    kind: Memcached
    name: frozen
    uid: d51d4920-ac30-4d79-b58b-a6a1be1c3eb0
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: apps/v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:cache.example.com/memcached: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"d51d4920-ac30-4d79-b58b-a6a1be1c3eb0"}: {}
      f:spec:
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app.kubernetes.io/instance: {}
              f:app.kubernetes.io/managed-by: {}
              f:app.kubernetes.io/name: {}
              f:cache.example.com/memcached: {}
          f:spec:
            f:automountServiceAccountToken: {}
            f:containers:
              k:{"name":"memcached"}:
                ".": {}
                f:args: {}
                f:command: {}
                f:image: {}
                f:livenessProbe:
                  f:failureThreshold: {}
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                  f:timeoutSeconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":11211,"protocol":"TCP"}:
                    ".": {}
                    f:containerPort: {}
                    f:name: {}
                    f:protocol: {}
                f:readinessProbe:
                  f:failureThreshold: {}
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                  f:timeoutSeconds: {}
                f:resources:
                  f:limits:
                    f:memory: {}
                  f:requests:
                    f:cpu: {}
                    f:memory: {}
                f:securityContext:
                  f:allowPrivilegeEscalation: {}
                  f:capabilities:
                    f:drop: {}
                  f:readOnlyRootFilesystem: {}
            f:enableServiceLinks: {}
            f:securityContext:
              f:runAsGroup: {}
              f:runAsNonRoot: {}
              f:runAsUser: {}
              f:seccompProfile:
                f:type: {}
  - manager: kube-controller-manager
    operation: Update
    apiVersion: apps/v1
    time: "2026-12-26T09:37:24Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    subresource: status
  - manager: kubectl-edit
    operation: Update
    apiVersion: apps/v1
    time: "2026-12-26T09:37:24Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
spec:
  replicas: 3
  selector:
    matchLabels:
      cache.example.com/memcached: frozen
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: memcached-frozen
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: memcached
        cache.example.com/memcached: frozen
    spec:
      containers:
      - name: memcached
        image: memcached:1.6.39-alpine
        command:
        - memcached
        args:
        - "--port=11211"
        - "--memory-limit=64"
        ports:
        - name: memcached
          containerPort: 11211
          protocol: TCP
        resources:
          limits:
            memory: "112Mi"
          requests:
            cpu: "50m"
            memory: "112Mi"
        livenessProbe:
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
          periodSeconds: 10
          successThreshold: 1
          failureThreshold: 6
        readinessProbe:
          tcpSocket:
            port: memcached
          timeoutSeconds: 3
          periodSeconds: 5
          successThreshold: 1
          failureThreshold: 3
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
        securityContext:
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 11211
        runAsGroup: 11211
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      schedulerName: default-scheduler
      enableServiceLinks: false
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plain
  namespace: shop
  uid: "24e85d8d-8a2d-4c1a-8459-cc78534409a6"
  generation: 1
  creationTimestamp: "2026-12-26T09:37:14Z"
  labels:
    driftmend.dev/owner: "5i4eg5kzxmybzia5gi2epfdv"
  annotations:
    deployment.kubernetes.io/revision: "1"
    driftmend.dev/owned-by: driftmend.dev/GitSync/driftmend-system/shop
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: apps/v1
    time: "2026-12-26T09:37:14Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:driftmend.dev/owner: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"main"}:
                ".": {}
                f:image: {}
                f:name: {}
  - manager: kube-controller-manager
    operation: Update
    apiVersion: apps/v1
    time: "2026-12-26T09:37:16Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    subresource: status
spec:
  replicas: 1
  selector:
    matchLabels:
      app: plain
  template:
    metadata:
      labels:
        app: plain
    spec:
      containers:
      - name: main
        image: registry.example/web:1.0
        resources: {}
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: b0766526-88e4-4e34-ad8b-828c06de0cff
  generation: 1
  creationTimestamp: "2026-12-26T09:37:15Z"
  labels:
    app.kubernetes.io/instance: module-web
    app.kubernetes.io/managed-by: driftmend
    app.kubernetes.io/name: web
    driftmend.dev/module: web
    driftmend.dev/owner: vdzpxo3i2pl7cw537ozs7ldc
  annotations:
    deployment.kubernetes.io/revision: "1"
    driftmend.dev/owned-by: driftmend.dev/Module/shop/web
  ownerReferences:
  - apiVersion: driftmend.dev/v1alpha1
    kind: Module
    name: web
    uid: b25c9f70-f052-43d9-8e13-000caacf50bb
    controller: true
    blockOwnerDeletion: true
  managedFields:
  - manager: driftmend
    operation: Apply
    apiVersion: apps/v1
    time: "2026-12-26T09:37:15Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/owned-by: {}
        f:labels:
          f:app.kubernetes.io/instance: {}
          f:app.kubernetes.io/managed-by: {}
          f:app.kubernetes.io/name: {}
          f:driftmend.dev/module: {}
          f:driftmend.dev/owner: {}
        f:ownerReferences:
          k:{"uid":"b25c9f70-f052-43d9-8e13-000caacf50bb"}: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app.kubernetes.io/instance: {}
              f:app.kubernetes.io/managed-by: {}
              f:app.kubernetes.io/name: {}
              f:driftmend.dev/module: {}
          f:spec:
            f:containers:
              k:{"name":"app"}:
                ".": {}
                f:image: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":80,"protocol":"TCP"}:
                    ".": {}
                    f:containerPort: {}
                    f:name: {}
                    f:protocol: {}
  - manager: kube-controller-manager
    operation: Update
    apiVersion: apps/v1
    time: "2026-12-26T09:37:17Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          ".": {}
          k:{"type":"Available"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            ".": {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    subresource: status
spec:
  replicas: 2
  selector:
    matchLabels:
      driftmend.dev/module: web
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: module-web
        app.kubernetes.io/managed-by: driftmend
        app.kubernetes.io/name: web
        driftmend.dev/module: web
    spec:
      containers:
      - name: app
        image: registry.example/web:1.0
        ports:
        - name: http
          containerPort: 80
          protocol: TCP
        resources: {}
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
        imagePullPolicy: IfNotPresent
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: "25%"
      maxSurge: "25%"
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
