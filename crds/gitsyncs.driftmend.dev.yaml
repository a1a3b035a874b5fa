---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitsyncs.driftmend.dev
spec:
  group: driftmend.dev
  names:
    kind: GitSync
    listKind: GitSyncList
    plural: gitsyncs
    singular: gitsync
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Ref
      type: string
      jsonPath: .spec.ref
      priority: 1
    - name: Path
      type: string
      jsonPath: .spec.path
      priority: 1
    - name: Revision
      type: string
      jsonPath: .status.revision
    - name: Children
      type: integer
      jsonPath: .status.counts.children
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
    schema:
      openAPIV3Schema:
        description: Keeps the objects in a directory of a Git repository applied to the cluster.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which objects to keep in the cluster, and when to fetch new commits.
            properties:
              schedule:
                description: 'When to fetch a new commit or version: five-field cron, @hourly and the
                  like, or @every 30s. By default, the daemon''s schedule.'
                nullable: true
                type: string
              timezone:
                description: The schedule's time zone, such as Europe/Berlin. By default, the daemon's.
                nullable: true
                type: string
              prune:
                default: {}
                description: What happens to objects that leave the desired state.
                properties:
                  enabled:
                    default: true
                    description: Whether objects that leave the desired state are deleted.
                    type: boolean
                  maxPercent:
                    default: 50
                    description: A prune of over five objects is held if it deletes over this percentage
                      of children.
                    maximum: 100
                    minimum: 0
                    type: integer
                  allowEmpty:
                    default: false
                    description: Whether a source that yields no object deletes every child.
                    type: boolean
                type: object
              serviceAccountName:
                description: The ServiceAccount to impersonate. Outside driftmend-system it defaults to
                  `default`.
                maxLength: 253
                nullable: true
                pattern: "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"
                type: string
              dependsOn:
                description: GitSyncs and Charts that must be Ready before a change is applied.
                items:
                  description: A GitSync or a Chart.
                  properties:
                    name:
                      description: Its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: By default, this resource's namespace. Only owners in driftmend-system
                        may name another.
                      maxLength: 63
                      nullable: true
                      pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                      type: string
                    kind:
                      description: By default, the kind of this resource.
                      enum:
                      - GitSync
                      - Chart
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              windows:
                description: When new commits or versions may be applied.
                items:
                  description: 'A sync window: a recurring period in which changes are allowed or denied.'
                  properties:
                    action:
                      description: Whether new commits or versions are applied in it. Deny wins.
                      enum:
                      - allow
                      - deny
                      type: string
                    schedule:
                      description: When it begins, as five-field cron in spec.timezone.
                      type: string
                    duration:
                      description: How long it lasts, such as 90m or 64h.
                      type: string
                  required:
                  - action
                  - schedule
                  - duration
                  type: object
                maxItems: 100
                nullable: true
                type: array
              health:
                description: Rules for the health of other controllers' kinds, in place of the built-in
                  ones.
                items:
                  description: How to judge the children of one kind, in CEL over the object.
                  properties:
                    group:
                      default: ""
                      description: The kind's API group, without a version. Empty for the core group.
                      maxLength: 253
                      pattern: "^[-.a-z0-9]*$"
                      type: string
                    kind:
                      description: The kind, such as Bucket.
                      minLength: 1
                      type: string
                    ready:
                      description: True when a child is healthy, such as status.phase == 'Bound'.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    failed:
                      description: True when a child has failed. It wins over `ready`.
                      maxLength: 4096
                      nullable: true
                      type: string
                  required:
                  - kind
                  - ready
                  type: object
                maxItems: 100
                nullable: true
                type: array
              progressDeadline:
                description: How long a child may report a failure before this resource is Degraded. By
                  default, 10m.
                nullable: true
                type: string
              wait:
                description: If false, its dependents wait only until it is applied, not until it is Ready.
                nullable: true
                type: boolean
              patches:
                description: Patches that kustomize applies to its objects.
                items:
                  description: A change to the objects, made by kustomize.
                  properties:
                    patch:
                      description: A strategic merge patch or a JSON patch, as text.
                      minLength: 1
                      type: string
                    target:
                      description: Selects objects, as the target of a patch in a kustomization does.
                      nullable: true
                      properties:
                        group:
                          description: Their API group.
                          nullable: true
                          type: string
                        version:
                          description: Their API version.
                          nullable: true
                          type: string
                        kind:
                          description: Their kind.
                          nullable: true
                          type: string
                        name:
                          description: A regular expression for their names.
                          nullable: true
                          type: string
                        namespace:
                          description: Their namespace, as it is written.
                          nullable: true
                          type: string
                        labelSelector:
                          description: A selector of their labels.
                          nullable: true
                          type: string
                        annotationSelector:
                          description: A selector of their annotations.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                maxItems: 100
                nullable: true
                type: array
              kustomize:
                description: More fields of a kustomization, with the meaning that they have there.
                nullable: true
                properties:
                  namePrefix:
                    description: A prefix for each name.
                    nullable: true
                    type: string
                  nameSuffix:
                    description: A suffix for each name.
                    nullable: true
                    type: string
                  images:
                    description: Overrides the names, tags or digests of images.
                    items:
                      additionalProperties:
                        type: string
                      type: object
                    nullable: true
                    type: array
                  replicas:
                    description: Overrides the replica counts of workloads.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  labels:
                    description: Labels to add, and where.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  commonAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add, to pod templates too.
                    nullable: true
                    type: object
                  buildMetadata:
                    description: The buildMetadata options of kustomize, such as originAnnotations.
                    items:
                      type: string
                    nullable: true
                    type: array
                type: object
              commonMetadata:
                description: Labels and annotations for each of its objects, but not for pod templates
                  or selectors.
                nullable: true
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add.
                    nullable: true
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add.
                    nullable: true
                    type: object
                type: object
              namespaceMetadata:
                description: Labels and annotations for the namespace that createNamespace creates.
                nullable: true
                properties:
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add.
                    nullable: true
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add.
                    nullable: true
                    type: object
                type: object
              force:
                description: Whether an object is deleted and recreated when an immutable field changes.
                nullable: true
                type: boolean
              ignore:
                description: Fields of its objects in which drift is not corrected.
                items:
                  description: Fields that are set when an object is created, and then left alone.
                  properties:
                    paths:
                      description: As in the annotation driftmend.dev/ignore, such as spec.replicas.
                      items:
                        type: string
                      minItems: 1
                      type: array
                    target:
                      description: Selects objects, as the target of a patch in a kustomization does.
                      nullable: true
                      properties:
                        group:
                          description: Their API group.
                          nullable: true
                          type: string
                        version:
                          description: Their API version.
                          nullable: true
                          type: string
                        kind:
                          description: Their kind.
                          nullable: true
                          type: string
                        name:
                          description: A regular expression for their names.
                          nullable: true
                          type: string
                        namespace:
                          description: Their namespace, as it is written.
                          nullable: true
                          type: string
                        labelSelector:
                          description: A selector of their labels.
                          nullable: true
                          type: string
                        annotationSelector:
                          description: A selector of their annotations.
                          nullable: true
                          type: string
                      type: object
                  required:
                  - paths
                  type: object
                maxItems: 100
                nullable: true
                type: array
              translate:
                description: The tools whose resources become GitSyncs and Charts, and are not applied
                  themselves.
                items:
                  enum:
                  - flux
                  - argocd
                  type: string
                nullable: true
                type: array
              repo:
                description: The repository's URL, or a path on the daemon's machine.
                minLength: 1
                type: string
              ref:
                description: A branch, tag or commit. By default, the remote's HEAD.
                nullable: true
                type: string
              path:
                default: "."
                description: The directory or file to read, relative to the root of the repository.
                type: string
              defaultNamespace:
                default: default
                description: The namespace for objects that have none.
                maxLength: 63
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                type: string
              exclude:
                description: Files not to read, as .gitignore patterns.
                items:
                  type: string
                nullable: true
                type: array
              secretRef:
                description: A Secret with username and password, or identity and known_hosts; and optionally
                  ca.crt.
                nullable: true
                properties:
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: By default, this resource's namespace. Only owners in driftmend-system
                      may name another.
                    maxLength: 63
                    nullable: true
                    pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                    type: string
                required:
                - name
                type: object
              verify:
                description: Accept only signed commits.
                nullable: true
                properties:
                  secretRef:
                    description: A Secret whose values are SSH or GPG public keys.
                    properties:
                      name:
                        description: Its name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: By default, this resource's namespace. Only owners in driftmend-system
                          may name another.
                        maxLength: 63
                        nullable: true
                        pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              webhook:
                description: Fetch as soon as the Git host sends a webhook.
                nullable: true
                properties:
                  secretRef:
                    description: A Secret with the key `token`.
                    properties:
                      name:
                        description: Its name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: By default, this resource's namespace. Only owners in driftmend-system
                          may name another.
                        maxLength: 63
                        nullable: true
                        pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              deletionPolicy:
                default: Orphan
                description: Whether the children are deleted with this GitSync.
                enum:
                - Orphan
                - Delete
                type: string
              targetNamespace:
                description: Overrides the namespace of every namespaced object.
                maxLength: 63
                nullable: true
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                type: string
              createNamespace:
                description: Whether targetNamespace, or else defaultNamespace, is created. It is never
                  deleted.
                nullable: true
                type: boolean
              components:
                description: Kustomize components, as paths relative to `path`.
                items:
                  type: string
                maxItems: 100
                nullable: true
                type: array
              substitute:
                additionalProperties:
                  type: string
                description: Variables, for ${NAME} in the built objects. They win over substituteFrom.
                nullable: true
                type: object
              substituteFrom:
                description: ConfigMaps and Secrets with more variables. A later one overrides an earlier
                  one.
                items:
                  description: A ConfigMap or a Secret whose keys are variables. It is read as the ServiceAccount.
                  properties:
                    name:
                      description: Its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: By default, this resource's namespace. Only owners in driftmend-system
                        may name another.
                      maxLength: 63
                      nullable: true
                      pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                      type: string
                    kind:
                      description: The kind of the object to read.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    optional:
                      description: Whether it may be missing.
                      nullable: true
                      type: boolean
                  required:
                  - name
                  - kind
                  type: object
                maxItems: 100
                nullable: true
                type: array
              decryption:
                description: The keys for files that are encrypted with SOPS.
                nullable: true
                properties:
                  secretRef:
                    description: A Secret with age keys in entries named *.agekey, or PGP keys in entries
                      named *.asc.
                    nullable: true
                    properties:
                      name:
                        description: Its name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: By default, this resource's namespace. Only owners in driftmend-system
                          may name another.
                        maxLength: 63
                        nullable: true
                        pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                        type: string
                    required:
                    - name
                    type: object
                  ambient:
                    description: Whether sops may also use the daemon's cloud identity. Only in driftmend-system.
                    nullable: true
                    type: boolean
                type: object
              remoteBases:
                description: The URL prefixes of the remote bases that a kustomization may use.
                items:
                  type: string
                maxItems: 100
                nullable: true
                type: array
              sourceIgnore:
                description: Files to hide from builds, as the lines of a .sourceignore at the repository's
                  root.
                maxLength: 65536
                nullable: true
                type: string
              commitStatus:
                description: Posts the result of each commit to the Git host, as a commit status.
                nullable: true
                properties:
                  provider:
                    description: The software that hosts the repository.
                    enum:
                    - github
                    - gitlab
                    - gitea
                    type: string
                  secretRef:
                    description: A Secret with the key `token`, and optionally ca.crt. It is read as the
                      ServiceAccount.
                    properties:
                      name:
                        description: Its name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: By default, this resource's namespace. Only owners in driftmend-system
                          may name another.
                        maxLength: 63
                        nullable: true
                        pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                        type: string
                    required:
                    - name
                    type: object
                  apiUrl:
                    description: The API's address, without a login or a query. By default, it is on the
                      host of `repo`.
                    maxLength: 2048
                    nullable: true
                    pattern: "^https?://[^@?# ]+$"
                    type: string
                required:
                - provider
                - secretRef
                type: object
            required:
            - repo
            type: object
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
              kinds:
                description: The kinds that its children may have.
                type: array
                items:
                  type: string
              counts:
                description: Numbers of children.
                type: object
                properties:
                  children:
                    description: Children that exist.
                    type: integer
                  ready:
                    description: Children that are healthy.
                    type: integer
                  failed:
                    description: Children that were refused or are failing.
                    type: integer
                  applied:
                    description: Children in `revision`. prune.maxPercent is a share of these.
                    type: integer
              failures:
                description: The first 10 problems that block the sync.
                type: array
                items:
                  description: One failure.
                  type: object
                  properties:
                    reason:
                      description: A reason of the Synced condition.
                      type: string
                    message:
                      description: Where it failed, and why.
                      type: string
              rollout:
                description: The progress of the current change, if it has waves or hooks.
                type: object
                properties:
                  change:
                    description: A digest of the desired state.
                    type: string
                  number:
                    description: A counter that grows with each change.
                    type: integer
                  unapplied:
                    description: Digests of the names of the children not yet applied; * for all.
                    type: array
                    items:
                      type: string
                  succeeded:
                    description: The hooks that have succeeded, each with its phase.
                    type: array
                    items:
                      type: string
                  failed:
                    description: The hooks that have failed. An entry remains after its object is deleted.
                    type: array
                    items:
                      type: object
                      properties:
                        hook:
                          description: The hook, with its phase.
                          type: string
                        reason:
                          description: Why it failed, in a word.
                          type: string
                        message:
                          description: Why it failed.
                          type: string
                  hasDeleteHooks:
                    description: Whether hooks run when this resource is deleted.
                    type: boolean
              fetchedRevision:
                description: The newest commit seen.
                type: string
              fetchError:
                description: Why the latest fetch failed.
                type: string
              enforcedRevision:
                description: The commit being applied. Drift is corrected to this commit.
                type: string
              enforcedSource:
                description: A digest of the settings under which enforcedRevision was read.
                type: string
              applying:
                description: Whether the conditions predate enforcedRevision.
                type: boolean
              revision:
                description: The commit last applied in full.
                type: string
              history:
                description: The last 10 commits that changed its objects, newest first.
                type: array
                items:
                  description: One commit.
                  type: object
                  properties:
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
                    ready:
                      description: Whether it became Ready.
                      type: boolean
                    faulty:
                      description: It was Ready, but then failed or was rolled back from.
                      type: boolean
                    alsoIn:
                      description: Later commits with the same objects.
                      type: array
                      items:
                        type: string
                  required:
                  - revision
              nextRollback:
                description: Where a rollback would go, and what it would change.
                type: object
                properties:
                  from:
                    description: The commit before the rollback.
                    type: string
                  to:
                    description: The commit after the rollback.
                    type: string
                  steps:
                    description: The objects that differ between the two commits.
                    type: array
                    items:
                      description: One object.
                      type: object
                      properties:
                        object:
                          description: The object.
                          type: object
                          properties:
                            group:
                              description: Its group.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            namespace:
                              description: Its namespace.
                              type: string
                            name:
                              description: Its name.
                              type: string
                        operation:
                          description: One of create, update, delete and keep.
                          type: string
                        changes:
                          description: The fields that differ.
                          type: array
                          items:
                            description: One field. Never a secret.
                            type: object
                            properties:
                              path:
                                description: The field.
                                type: string
                              from:
                                description: Its value, as shortened JSON.
                                type: string
                              to:
                                description: The value that it gets.
                                type: string
                        omittedChanges:
                          description: How many more fields differ.
                          type: integer
                  omitted:
                    description: How many more objects differ.
                    type: integer
              lastRollback:
                description: What the current rollback has changed.
                type: object
                properties:
                  from:
                    description: The commit before the rollback.
                    type: string
                  to:
                    description: The commit after the rollback.
                    type: string
                  steps:
                    description: The objects that differ between the two commits.
                    type: array
                    items:
                      description: One object.
                      type: object
                      properties:
                        object:
                          description: The object.
                          type: object
                          properties:
                            group:
                              description: Its group.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            namespace:
                              description: Its namespace.
                              type: string
                            name:
                              description: Its name.
                              type: string
                        operation:
                          description: One of create, update, delete and keep.
                          type: string
                        changes:
                          description: The fields that differ.
                          type: array
                          items:
                            description: One field. Never a secret.
                            type: object
                            properties:
                              path:
                                description: The field.
                                type: string
                              from:
                                description: Its value, as shortened JSON.
                                type: string
                              to:
                                description: The value that it gets.
                                type: string
                        omittedChanges:
                          description: How many more fields differ.
                          type: integer
                  omitted:
                    description: How many more objects differ.
                    type: integer
              lastChange:
                description: What the last commit that changed its objects did to them.
                type: object
                properties:
                  from:
                    description: The commit applied before it.
                    type: string
                  to:
                    description: That commit.
                    type: string
                  steps:
                    description: The objects that it changed.
                    type: array
                    items:
                      description: One object.
                      type: object
                      properties:
                        object:
                          description: The object.
                          type: object
                          properties:
                            group:
                              description: Its group.
                              type: string
                            kind:
                              description: Its kind.
                              type: string
                            namespace:
                              description: Its namespace.
                              type: string
                            name:
                              description: Its name.
                              type: string
                        operation:
                          description: One of create, update, delete and keep.
                          type: string
                  omitted:
                    description: How many more it changed.
                    type: integer
              awaitsGitSyncs:
                description: It is Ready, but GitSyncs below it have yet to apply the commit.
                type: boolean
              commitStatuses:
                description: 'For spec.commitStatus: the results of the last commits, newest first.'
                type: array
                items:
                  description: One commit.
                  type: object
                  properties:
                    revision:
                      description: Its id.
                      type: string
                    state:
                      description: The state of the commit.
                      type: string
                      enum:
                      - pending
                      - running
                      - success
                      - failure
                      - canceled
                    reason:
                      description: Why, in a word.
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    serial:
                      description: How many statuses it had before this one.
                      type: integer
                  required:
                  - revision
                  - state
                  - reason
                  - message
                  - serial
              commitStatusDelivery:
                description: The progress of posting commitStatuses to the Git host.
                type: object
                properties:
                  posted:
                    description: A digest of each one that needs no further post.
                    type: array
                    items:
                      type: string
                  error:
                    description: Why the latest post failed.
                    type: string
              lastHandledHold:
                description: The last value of the hold annotation that was handled.
                type: string
              reconciledBy:
                description: The daemon that wrote this status. A preview warns if its own setup differs.
                type: object
                properties:
                  version:
                    description: driftmend's version.
                    type: string
                  schedule:
                    description: The daemon's schedule, which is the default of spec.schedule.
                    type: string
                  timezone:
                    description: The daemon's time zone, which is the default of spec.timezone.
                    type: string
                  stacks:
                    description: A digest of the loaded stacks.
                    type: string
                  policies:
                    description: A digest of the loaded policies and their settings.
                    type: string
        required:
        - spec
