---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memcacheds.cache.example.com
  annotations:
    driftmend.dev/children: apps/v1/Deployment,v1/Service
spec:
  group: cache.example.com
  names:
    kind: Memcached
    listKind: MemcachedList
    plural: memcacheds
    singular: memcached
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .spec.size
    - name: Ready-Pods
      type: integer
      jsonPath: .status.readyReplicas
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.size
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        description: 'A memcached cache: a Deployment, and a headless Service that lists its pods.'
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The cache that you want.
            properties:
              size:
                default: 1
                description: How many pods run.
                maximum: 3
                minimum: 1
                type: integer
                format: int32
              containerPort:
                default: 11211
                description: The TCP port of memcached, and of the Service.
                maximum: 65535
                minimum: 1
                type: integer
              memoryLimitMB:
                default: 64
                description: The MiB of items that each pod holds. Its memory request and limit follow.
                maximum: 1048576
                minimum: 2
                type: integer
              image:
                default: memcached:1.6.39-alpine
                description: An image with memcached on its PATH.
                pattern: "^\\S+$"
                type: string
              resources:
                description: Requests and limits that replace the computed ones, key by key.
                nullable: true
                properties:
                  requests:
                    additionalProperties:
                      maxLength: 32
                      minimum: 0
                      nullable: true
                      pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                      x-kubernetes-preserve-unknown-fields: true
                    description: The resources reserved for each pod.
                    nullable: true
                    type: object
                  limits:
                    additionalProperties:
                      maxLength: 32
                      minimum: 0
                      nullable: true
                      pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                      x-kubernetes-preserve-unknown-fields: true
                    description: The most that each pod may use.
                    nullable: true
                    type: object
                type: object
            type: object
            default: {}
          status:
            description: What driftmend last observed.
            type: object
            default:
              observedGeneration: -1
            properties:
              observedGeneration:
                description: The generation that this status was computed from; -1 at first.
                type: integer
                format: int64
              conditions:
                description: Synced, Available, Progressing, Degraded and Ready.
                type: array
                items:
                  type: object
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  properties:
                    type:
                      description: The type of the condition, such as Ready.
                      type: string
                      maxLength: 316
                      pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"
                    status:
                      description: True, False, or Unknown if it cannot be observed.
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    reason:
                      description: The cause as one CamelCase word, for programs.
                      type: string
                      minLength: 1
                      maxLength: 1024
                      pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"
                    message:
                      description: The cause as a sentence, for people.
                      type: string
                      maxLength: 32768
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
                    observedGeneration:
                      description: The generation that this condition was computed from.
                      type: integer
                      format: int64
                      minimum: 0
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              problems:
                description: What is failing, held or waiting, the most important first.
                type: array
                items:
                  type: object
                  properties:
                    reason:
                      description: A reason of the Synced condition, or of a failing child.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    object:
                      description: The child that it is about.
                      type: object
                      properties:
                        group:
                          description: Its API group. Absent for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        namespace:
                          description: Its namespace. Absent if it is cluster-scoped.
                          type: string
                        name:
                          description: Its name.
                          type: string
                    related:
                      description: The child's current owner, or the awaited or suspended object.
                      type: object
                      properties:
                        group:
                          description: Its API group. Absent for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        namespace:
                          description: Its namespace. Absent if it is cluster-scoped.
                          type: string
                        name:
                          description: Its name.
                          type: string
                    remedy:
                      description: What to do about it.
                      type: string
                    field:
                      description: The field of this resource that names the related object.
                      type: string
                    file:
                      description: The manifest or the stack in which the cause lies.
                      type: string
                    line:
                      description: The line in that file.
                      type: integer
                    policy:
                      description: The mandatory policy that is violated.
                      type: string
                    since:
                      description: When the failure began. progressDeadline counts from it.
                      type: string
                      format: date-time
                    safeguard:
                      description: The rule that holds a delete, if driftmend approve can release it.
                      type: string
              pending:
                description: 'Changes that are not applied: held, refused, or in a revision that is waiting.'
                type: array
                items:
                  type: object
                  properties:
                    object:
                      description: The child that would change.
                      type: object
                      properties:
                        group:
                          description: Its API group. Absent for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        namespace:
                          description: Its namespace. Absent if it is cluster-scoped.
                          type: string
                        name:
                          description: Its name.
                          type: string
                    operation:
                      description: One of create, update, replace and delete.
                      type: string
                    reason:
                      description: 'Why it is not applied: the reason of an entry in problems.'
                      type: string
                    changes:
                      description: The fields that would change.
                      type: array
                      items:
                        type: object
                        properties:
                          path:
                            description: The field.
                            type: string
                          live:
                            description: Its value now, as shortened JSON, or unset. Never a secret.
                            type: string
                          desired:
                            description: The value that it would get, in the same form.
                            type: string
                    omittedChanges:
                      description: How many more fields would change.
                      type: integer
                    managers:
                      description: The field managers whose edits would be undone.
                      type: array
                      items:
                        type: string
              advisories:
                description: Violations of advisory policies. They block nothing.
                type: array
                items:
                  type: object
                  properties:
                    policy:
                      description: The policy.
                      type: string
                    message:
                      description: What it has found.
                      type: string
                    object:
                      description: The child that it is about.
                      type: object
                      properties:
                        group:
                          description: Its API group. Absent for the core group.
                          type: string
                        kind:
                          description: Its kind.
                          type: string
                        namespace:
                          description: Its namespace. Absent if it is cluster-scoped.
                          type: string
                        name:
                          description: Its name.
                          type: string
              omitted:
                description: How many entries did not fit in each list.
                type: object
                properties:
                  problems:
                    description: Entries left out of problems.
                    type: integer
                  pending:
                    description: Entries left out of pending.
                    type: integer
                  advisories:
                    description: Entries left out of advisories.
                    type: integer
              omittedDeletes:
                description: The deletes that did not fit in pending.
                type: object
                properties:
                  count:
                    description: The number of these deletes.
                    type: integer
                  digests:
                    description: Digests of the names of the children.
                    type: array
                    items:
                      type: string
              lastCheckedTime:
                description: When it was last checked. Written only with --status-heartbeat.
                type: string
                format: date-time
              lastHandledTrigger:
                description: The last value of the trigger annotation that was handled.
                type: string
              shard:
                description: The shard that all its children are in.
                type: string
              sourceFile:
                description: The file that it comes from, if a GitSync applies it.
                type: string
              replacing:
                description: 'During a rename: digests of the names of the children involved.'
                type: object
                properties:
                  old:
                    description: The children that are pruned once the new ones are healthy.
                    type: array
                    items:
                      type: string
                  new:
                    description: The children that replace them.
                    type: array
                    items:
                      type: string
              orphaning:
                description: Workloads being replaced, whose pods the new one has yet to adopt.
                type: array
                items:
                  type: string
              startedJobs:
                description: Jobs with a TTL that were started, and so are not started again.
                type: array
                items:
                  type: string
              failedJobs:
                description: The startedJobs that failed. An entry remains after its Job is deleted.
                type: array
                items:
                  type: object
                  required:
                  - job
                  - reason
                  - message
                  properties:
                    job:
                      description: Its entry in startedJobs.
                      type: string
                    reason:
                      description: Why it failed, in a word.
                      type: string
                    message:
                      description: Why it failed.
                      type: string
              replicas:
                description: How many pods exist.
                type: integer
                format: int32
              readyReplicas:
                description: How many pods are ready.
                type: integer
                format: int32
              selector:
                description: The label selector that finds the pods.
                type: string
              outputs:
                description: What the stack exports.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              remembered:
                description: Internal state of driftmend. Its format may change.
                type: object
                x-kubernetes-preserve-unknown-fields: true
