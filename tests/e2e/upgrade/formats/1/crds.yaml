apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitsyncs.driftmend.dev
  uid: "74271d6c-89b5-448f-876c-c04d12227f79"
  generation: 1
  creationTimestamp: "2026-12-26T09:37:05Z"
  managedFields:
  - manager: driftmend-install
    operation: Apply
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:group: {}
        f:names:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:scope: {}
        f:versions: {}
  - manager: kube-apiserver
    operation: Update
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:acceptedNames:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:conditions:
          k:{"type":"Established"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"NamesAccepted"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    subresource: status
spec:
  group: driftmend.dev
  names:
    plural: gitsyncs
    singular: gitsync
    kind: GitSync
    listKind: GitSyncList
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Keeps the objects in a folder of a Git repository applied to
          the cluster.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which objects to keep in the cluster, and when to look for
              new ones.
            type: object
            required:
            - repo
            properties:
              defaultNamespace:
                description: The namespace of objects that name none.
                type: string
                default: default
                maxLength: 63
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
              deletionPolicy:
                description: Whether the children are deleted with this GitSync.
                type: string
                default: Orphan
                enum:
                - Orphan
                - Delete
              dependsOn:
                description: GitSyncs that must be Ready before a commit is applied.
                type: array
                items:
                  description: A GitSync.
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      description: Its name, in the GitSync's own namespace.
                      type: string
                      maxLength: 253
                      minLength: 1
                nullable: true
              exclude:
                description: Files not to read, as .gitignore patterns.
                type: array
                items:
                  type: string
                nullable: true
              path:
                description: The folder or file to read, from the top of the repository.
                type: string
                default: "."
              prune:
                description: What happens to objects that leave Git.
                type: object
                default: {}
                properties:
                  allowEmpty:
                    description: Whether an empty or missing path deletes every child.
                    type: boolean
                    default: false
                  enabled:
                    description: Whether they are deleted.
                    type: boolean
                    default: true
                  maxPercent:
                    description: A prune of over five objects is held if it takes
                      a larger share than this.
                    type: integer
                    default: 50
                    maximum: 100
                    minimum: 0
              ref:
                description: A branch, tag or commit. By default, the remote's HEAD.
                type: string
                nullable: true
              repo:
                description: The repository's URL, or a path on the daemon's machine.
                type: string
                minLength: 1
              schedule:
                description: 'When to look for a new commit: five-field cron, @hourly
                  and the like, or @every 30s. By default, the daemon''s schedule.'
                type: string
                nullable: true
              secretRef:
                description: A Secret with username and password, or identity and
                  known_hosts; and maybe ca.crt.
                type: object
                required:
                - name
                properties:
                  name:
                    description: Its name, in the GitSync's own namespace.
                    type: string
                    maxLength: 253
                    minLength: 1
                nullable: true
              serviceAccountName:
                description: The ServiceAccount to act as. Outside driftmend-system
                  it defaults to `default`.
                type: string
                maxLength: 253
                pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
                nullable: true
              timezone:
                description: The schedule's time zone, such as Europe/Berlin. By default,
                  the daemon's.
                type: string
                nullable: true
              verify:
                description: Accept only signed commits.
                type: object
                required:
                - secretRef
                properties:
                  secretRef:
                    description: A Secret whose values are SSH or GPG public keys.
                    type: object
                    required:
                    - name
                    properties:
                      name:
                        description: Its name, in the GitSync's own namespace.
                        type: string
                        maxLength: 253
                        minLength: 1
                nullable: true
              webhook:
                description: Look for a commit when the Git host calls.
                type: object
                required:
                - secretRef
                properties:
                  secretRef:
                    description: A Secret with the key `token`.
                    type: object
                    required:
                    - name
                    properties:
                      name:
                        description: Its name, in the GitSync's own namespace.
                        type: string
                        maxLength: 253
                        minLength: 1
                nullable: true
              windows:
                description: When new commits may be applied.
                type: array
                maxItems: 100
                items:
                  description: A recurring stretch of time.
                  type: object
                  required:
                  - action
                  - schedule
                  - duration
                  properties:
                    action:
                      description: Whether commits are applied in it. Deny wins.
                      type: string
                      enum:
                      - allow
                      - deny
                    duration:
                      description: How long it lasts, such as 90m or 64h.
                      type: string
                    schedule:
                      description: When it begins, as five-field cron in spec.timezone.
                      type: string
                nullable: true
          status:
            description: What driftmend last observed.
            type: object
            default:
              observedGeneration: -1
            properties:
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
                    lastTransitionTime:
                      description: When the status last flipped.
                      type: string
                      format: date-time
                    message:
                      description: The cause as a sentence, for people.
                      type: string
                      maxLength: 32768
                    observedGeneration:
                      description: The generation that this verdict was computed from.
                      type: integer
                      format: int64
                      minimum: 0
                    reason:
                      description: The cause as one CamelCase word, for programs.
                      type: string
                      maxLength: 1024
                      minLength: 1
                      pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"
                    status:
                      description: The verdict. What cannot be observed is Unknown.
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    type:
                      description: The aspect that this condition judges, such as
                        Ready.
                      type: string
                      maxLength: 316
                      pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                description: Numbers of children.
                type: object
                properties:
                  applied:
                    description: Those that `revision` holds; the base of maxPercent.
                    type: integer
                  children:
                    description: Those that exist.
                    type: integer
                  failed:
                    description: Those that were refused, or that are failing.
                    type: integer
                  ready:
                    description: Those that are healthy.
                    type: integer
              enforcedRevision:
                description: The newest commit that began to be applied. Drift is
                  mended to it.
                type: string
              enforcedSource:
                description: A digest of the settings under which enforcedRevision
                  was read.
                type: string
              failedJobs:
                description: Those of startedJobs that failed. This outlasts the Job
                  itself.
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
                    message:
                      description: Why it failed.
                      type: string
                    reason:
                      description: Why it failed, in a word.
                      type: string
              failures:
                description: The first 10 things that stand in the way.
                type: array
                items:
                  description: One failure.
                  type: object
                  properties:
                    message:
                      description: Place and cause.
                      type: string
                    reason:
                      description: As for the Synced condition.
                      type: string
              fetchError:
                description: Why the latest look for a new commit failed.
                type: string
              fetchedRevision:
                description: The newest commit seen.
                type: string
              history:
                description: The last 10 commits that were enforced, newest first.
                type: array
                items:
                  description: One commit.
                  type: object
                  required:
                  - revision
                  properties:
                    ready:
                      description: Whether it became Ready.
                      type: boolean
                    revision:
                      description: Its id.
                      type: string
                    subject:
                      description: The first line of its message.
                      type: string
                    time:
                      description: When it began to be applied.
                      type: string
                      format: date-time
              kinds:
                description: The kinds among which children may be.
                type: array
                items:
                  type: string
              lastCheckedTime:
                description: When it was last checked. Written only under --status-heartbeat.
                type: string
                format: date-time
              lastHandledTrigger:
                description: The value of the trigger annotation that this status
                  answers.
                type: string
              observedGeneration:
                description: The generation that this status was computed from; -1
                  at first.
                type: integer
                format: int64
              reconciledBy:
                description: What wrote this status, so that a preview can tell whether
                  it would plan alike.
                type: object
                properties:
                  policies:
                    description: A digest of the loaded policies and their settings.
                    type: string
                  schedule:
                    description: The daemon's schedule, which is the default of spec.schedule.
                    type: string
                  stacks:
                    description: A digest of the loaded stacks.
                    type: string
                  timezone:
                    description: The daemon's time zone, which is the default of spec.timezone.
                    type: string
                  version:
                    description: driftmend's version.
                    type: string
              revision:
                description: The commit last applied in full.
                type: string
              shard:
                description: The shard that all its children are in.
                type: string
              sourceFile:
                description: The file that it comes from, if a GitSync applies it.
                type: string
              startedJobs:
                description: Jobs with a TTL that were started, and so are not started
                  again.
                type: array
                items:
                  type: string
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ref
      type: string
      priority: 1
      jsonPath: ".spec.ref"
    - name: Path
      type: string
      priority: 1
      jsonPath: ".spec.path"
    - name: Revision
      type: string
      jsonPath: ".status.revision"
    - name: Children
      type: integer
      jsonPath: ".status.counts.children"
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Reason
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
  conversion:
    strategy: None
status:
  conditions:
  - type: NamesAccepted
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:05Z"
    reason: NoConflicts
    message: no conflicts found
  - type: Established
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:05Z"
    reason: InitialNamesAccepted
    message: the initial names have been accepted
  acceptedNames:
    plural: gitsyncs
    singular: gitsync
    kind: GitSync
    listKind: GitSyncList
    categories:
    - driftmend
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memcacheds.cache.example.com
  uid: "17d2e24f-e66e-4830-86d0-728c7387e622"
  generation: 1
  creationTimestamp: "2026-12-26T09:37:05Z"
  annotations:
    driftmend.dev/children: apps/v1/Deployment,v1/Service
  managedFields:
  - manager: driftmend-install
    operation: Apply
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/children: {}
      f:spec:
        f:group: {}
        f:names:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:scope: {}
        f:versions: {}
  - manager: kube-apiserver
    operation: Update
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:acceptedNames:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:conditions:
          k:{"type":"Established"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"NamesAccepted"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    subresource: status
spec:
  group: cache.example.com
  names:
    plural: memcacheds
    singular: memcached
    kind: Memcached
    listKind: MemcachedList
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: 'A memcached cache: a Deployment, and a headless Service that
          lists its pods.'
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
            type: object
            default: {}
            properties:
              containerPort:
                description: The TCP port of memcached, and of the Service.
                type: integer
                default: 11211
                maximum: 65535
                minimum: 1
              image:
                description: An image with memcached on its PATH.
                type: string
                default: memcached:1.6.39-alpine
                pattern: "^\\S+$"
              memoryLimitMB:
                description: The MiB of items that each pod holds. Its memory request
                  and limit follow.
                type: integer
                default: 64
                maximum: 1048576
                minimum: 2
              resources:
                description: Requests and limits that replace the computed ones, key
                  by key.
                type: object
                properties:
                  limits:
                    description: The most that each pod may use.
                    type: object
                    additionalProperties:
                      minimum: 0
                      maxLength: 32
                      pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  requests:
                    description: What each pod is assured of.
                    type: object
                    additionalProperties:
                      minimum: 0
                      maxLength: 32
                      pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                nullable: true
              size:
                description: How many pods run.
                type: integer
                format: int32
                default: 1
                maximum: 3
                minimum: 1
          status:
            description: What driftmend last observed.
            type: object
            default:
              observedGeneration: -1
            properties:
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
                    lastTransitionTime:
                      description: When the status last flipped.
                      type: string
                      format: date-time
                    message:
                      description: The cause as a sentence, for people.
                      type: string
                      maxLength: 32768
                    observedGeneration:
                      description: The generation that this verdict was computed from.
                      type: integer
                      format: int64
                      minimum: 0
                    reason:
                      description: The cause as one CamelCase word, for programs.
                      type: string
                      maxLength: 1024
                      minLength: 1
                      pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"
                    status:
                      description: The verdict. What cannot be observed is Unknown.
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    type:
                      description: The aspect that this condition judges, such as
                        Ready.
                      type: string
                      maxLength: 316
                      pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failedJobs:
                description: Those of startedJobs that failed. This outlasts the Job
                  itself.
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
                    message:
                      description: Why it failed.
                      type: string
                    reason:
                      description: Why it failed, in a word.
                      type: string
              lastCheckedTime:
                description: When it was last checked. Written only under --status-heartbeat.
                type: string
                format: date-time
              lastHandledTrigger:
                description: The value of the trigger annotation that this status
                  answers.
                type: string
              observedGeneration:
                description: The generation that this status was computed from; -1
                  at first.
                type: integer
                format: int64
              outputs:
                description: What the stack exports.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              readyReplicas:
                description: How many are ready.
                type: integer
                format: int32
              replicas:
                description: How many pods exist.
                type: integer
                format: int32
              selector:
                description: The label selector that finds the pods.
                type: string
              shard:
                description: The shard that all its children are in.
                type: string
              sourceFile:
                description: The file that it comes from, if a GitSync applies it.
                type: string
              startedJobs:
                description: Jobs with a TTL that were started, and so are not started
                  again.
                type: array
                items:
                  type: string
    subresources:
      status: {}
      scale:
        specReplicasPath: ".spec.size"
        statusReplicasPath: ".status.replicas"
        labelSelectorPath: ".status.selector"
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: ".spec.size"
    - name: Ready-Pods
      type: integer
      jsonPath: ".status.readyReplicas"
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Reason
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
  conversion:
    strategy: None
status:
  conditions:
  - type: NamesAccepted
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:05Z"
    reason: NoConflicts
    message: no conflicts found
  - type: Established
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:05Z"
    reason: InitialNamesAccepted
    message: the initial names have been accepted
  acceptedNames:
    plural: memcacheds
    singular: memcached
    kind: Memcached
    listKind: MemcachedList
    categories:
    - driftmend
  storedVersions:
  - v1alpha1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modules.driftmend.dev
  uid: "8daa6ab6-b854-4071-9064-ecfd20d217dd"
  generation: 1
  creationTimestamp: "2026-12-26T09:37:05Z"
  annotations:
    driftmend.dev/children: apps/v1/Deployment,v1/Service
  managedFields:
  - manager: driftmend-install
    operation: Apply
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:05Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:driftmend.dev/children: {}
      f:spec:
        f:group: {}
        f:names:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:scope: {}
        f:versions: {}
  - manager: kube-apiserver
    operation: Update
    apiVersion: apiextensions.k8s.io/v1
    time: "2026-12-26T09:37:06Z"
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:acceptedNames:
          f:categories: {}
          f:kind: {}
          f:listKind: {}
          f:plural: {}
          f:singular: {}
        f:conditions:
          k:{"type":"Established"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"NamesAccepted"}:
            ".": {}
            f:lastTransitionTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
    subresource: status
spec:
  group: driftmend.dev
  names:
    plural: modules
    singular: module
    kind: Module
    listKind: ModuleList
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: One container as a Deployment, with a Service if it has ports.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The container that you want, and how to run it.
            type: object
            required:
            - image
            properties:
              args:
                description: Replaces the image's arguments.
                type: array
                items:
                  type: string
                nullable: true
              command:
                description: Replaces the image's entrypoint.
                type: array
                items:
                  type: string
                nullable: true
              env:
                description: Environment variables, as in a Pod.
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      description: The variable's name.
                      type: string
                      minLength: 1
                    value:
                      description: Its value; $(NAME) stands for an earlier one.
                      type: string
                      nullable: true
                    valueFrom:
                      description: Where its value comes from, such as a secretKeyRef,
                        as in a Pod.
                      type: object
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                nullable: true
              envFrom:
                description: ConfigMaps and Secrets to take variables from, as in
                  a Pod.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              healthCheck:
                description: The HTTP request for the startup, readiness and liveness
                  probes.
                type: object
                required:
                - path
                - port
                properties:
                  path:
                    description: Answers GET with a status from 200 to 399.
                    type: string
                    pattern: "^/"
                  port:
                    description: The name or the number of one of the TCP ports.
                    maxLength: 15
                    x-kubernetes-int-or-string: true
                nullable: true
              image:
                description: The container's image.
                type: string
                pattern: "^\\S+$"
              imagePullSecrets:
                description: Secrets with the credentials for pulling the image.
                type: array
                items:
                  type: object
                  required:
                  - name
                  properties:
                    name:
                      description: A Secret in the Module's namespace.
                      type: string
                      minLength: 1
                nullable: true
              podAnnotations:
                description: Annotations for the pods.
                type: object
                additionalProperties:
                  type: string
                nullable: true
              podLabels:
                description: More labels for the pods.
                type: object
                additionalProperties:
                  type: string
                nullable: true
                x-kubernetes-validations:
                - rule: "!('driftmend.dev/module' in self)"
                  message: driftmend.dev/module is the selector, and cannot be set
              ports:
                description: The ports that the container listens on. The Service
                  has the same.
                type: array
                maxItems: 100
                items:
                  type: object
                  required:
                  - containerPort
                  properties:
                    containerPort:
                      description: Its number, in the Service too.
                      type: integer
                      maximum: 65535
                      minimum: 1
                    name:
                      description: Its name, in the Service too.
                      type: string
                      maxLength: 15
                      pattern: "^([0-9]+-)*[0-9]*[a-z][a-z0-9]*(-[a-z0-9]+)*$"
                      nullable: true
                    protocol:
                      description: What it speaks.
                      type: string
                      default: TCP
                      enum:
                      - TCP
                      - UDP
                      - SCTP
                nullable: true
                x-kubernetes-list-map-keys:
                - containerPort
                - protocol
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - rule: self.all(p, !has(p.name) || self.exists_one(q, has(q.name)
                    && q.name == p.name))
                  message: two ports have the same name
              securityContext:
                description: The fields of a Pod's securityContext and of a container's.
                type: object
                nullable: true
                x-kubernetes-preserve-unknown-fields: true
              serviceAccountName:
                description: The pods' ServiceAccount.
                type: string
                nullable: true
              volumeMounts:
                description: Where the container mounts the volumes, as in a Pod.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              volumes:
                description: Volumes of any type, as in a Pod.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              workerSettings:
                description: How many pods run, how large and where.
                type: object
                default: {}
                properties:
                  nodeSelector:
                    description: Labels that a node must have.
                    type: object
                    additionalProperties:
                      type: string
                    nullable: true
                  replicas:
                    description: How many pods run.
                    type: integer
                    format: int32
                    default: 1
                    minimum: 0
                  resources:
                    description: The container's requests and limits.
                    type: object
                    properties:
                      limits:
                        description: The most that each pod may use.
                        type: object
                        additionalProperties:
                          minimum: 0
                          maxLength: 32
                          pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      requests:
                        description: What each pod is assured of.
                        type: object
                        additionalProperties:
                          minimum: 0
                          maxLength: 32
                          pattern: "^\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                    nullable: true
                  tolerations:
                    description: The taints that the pods tolerate, as in a Pod.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
            x-kubernetes-validations:
            - rule: "!has(self.healthCheck) || has(self.ports) && self.ports.exists(p,\
                \ p.protocol == 'TCP' && (self.healthCheck.port == p.containerPort\
                \ || has(p.name) && self.healthCheck.port == p.name))"
              message: healthCheck.port must be the name or the number of one of the
                TCP ports
          status:
            description: What driftmend last observed.
            type: object
            default:
              observedGeneration: -1
            properties:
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
                    lastTransitionTime:
                      description: When the status last flipped.
                      type: string
                      format: date-time
                    message:
                      description: The cause as a sentence, for people.
                      type: string
                      maxLength: 32768
                    observedGeneration:
                      description: The generation that this verdict was computed from.
                      type: integer
                      format: int64
                      minimum: 0
                    reason:
                      description: The cause as one CamelCase word, for programs.
                      type: string
                      maxLength: 1024
                      minLength: 1
                      pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"
                    status:
                      description: The verdict. What cannot be observed is Unknown.
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                    type:
                      description: The aspect that this condition judges, such as
                        Ready.
                      type: string
                      maxLength: 316
                      pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failedJobs:
                description: Those of startedJobs that failed. This outlasts the Job
                  itself.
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
                    message:
                      description: Why it failed.
                      type: string
                    reason:
                      description: Why it failed, in a word.
                      type: string
              lastCheckedTime:
                description: When it was last checked. Written only under --status-heartbeat.
                type: string
                format: date-time
              lastHandledTrigger:
                description: The value of the trigger annotation that this status
                  answers.
                type: string
              observedGeneration:
                description: The generation that this status was computed from; -1
                  at first.
                type: integer
                format: int64
              outputs:
                description: What the stack exports.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              readyReplicas:
                description: How many are ready.
                type: integer
                format: int32
              replicas:
                description: How many pods exist.
                type: integer
                format: int32
              selector:
                description: The label selector that finds the pods.
                type: string
              shard:
                description: The shard that all its children are in.
                type: string
              sourceFile:
                description: The file that it comes from, if a GitSync applies it.
                type: string
              startedJobs:
                description: Jobs with a TTL that were started, and so are not started
                  again.
                type: array
                items:
                  type: string
    subresources:
      status: {}
      scale:
        specReplicasPath: ".spec.workerSettings.replicas"
        statusReplicasPath: ".status.replicas"
        labelSelectorPath: ".status.selector"
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: ".spec.workerSettings.replicas"
    - name: Ready-Pods
      type: integer
      jsonPath: ".status.readyReplicas"
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Reason
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
  conversion:
    strategy: None
status:
  conditions:
  - type: NamesAccepted
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:05Z"
    reason: NoConflicts
    message: no conflicts found
  - type: Established
    status: 'True'
    lastTransitionTime: "2026-12-26T09:37:06Z"
    reason: InitialNamesAccepted
    message: the initial names have been accepted
  acceptedNames:
    plural: modules
    singular: module
    kind: Module
    listKind: ModuleList
    categories:
    - driftmend
  storedVersions:
  - v1alpha1
