# Written by scripts/deploy. Change it in an overlay.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: charts.driftmend.dev
spec:
  group: driftmend.dev
  names:
    kind: Chart
    listKind: ChartList
    plural: charts
    singular: chart
    categories:
    - driftmend
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Chart
      type: string
      jsonPath: .status.chart.name
    - name: Version
      type: string
      jsonPath: .status.chart.version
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
        description: Keeps the objects that a Helm chart renders applied to the cluster.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which chart to keep in the cluster, and with which values.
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
                description: 'With `chart`: a chart repository, or oci://HOST/PATH. With `path`: a Git
                  repository.'
                minLength: 1
                nullable: true
                type: string
              chart:
                description: The chart's name in `repo`.
                maxLength: 253
                nullable: true
                pattern: "^[A-Za-z0-9_][-A-Za-z0-9_.]*(/[A-Za-z0-9_][-A-Za-z0-9_.]*)*$"
                type: string
              version:
                description: A version, a range such as 4.x, or in a registry a digest. By default, the
                  newest.
                maxLength: 256
                nullable: true
                type: string
              path:
                description: The chart's directory in `repo` or, without `repo`, in its GitSync's repository.
                minLength: 1
                nullable: true
                type: string
              ref:
                description: 'With `repo` and `path`: a branch, tag or commit. By default, the remote''s
                  HEAD.'
                nullable: true
                type: string
              secretRef:
                description: A Secret with the credentials for `repo`, or a .dockerconfigjson; and optionally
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
              releaseName:
                description: By default, the Chart's name.
                maxLength: 53
                nullable: true
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
                type: string
              targetNamespace:
                description: The release's namespace. By default, the Chart's own.
                maxLength: 63
                nullable: true
                pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"
                type: string
              createNamespace:
                default: false
                description: Whether that namespace is created if it is missing. It is never deleted.
                type: boolean
              valuesFiles:
                description: Values files in the chart. A path that begins with / is in the Git repository
                  instead.
                items:
                  type: string
                maxItems: 100
                nullable: true
                type: array
              valuesFrom:
                description: Values from ConfigMaps and Secrets, merged over valuesFiles in order.
                items:
                  description: A key of a ConfigMap or a Secret. It is read as the Chart's ServiceAccount.
                  properties:
                    name:
                      description: Its name.
                      maxLength: 253
                      minLength: 1
                      pattern: "^[-.a-z0-9]+$"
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
                    valuesKey:
                      default: values.yaml
                      description: The key to read.
                      type: string
                    targetPath:
                      description: The one value that the key sets, such as auth.password. Without it,
                        the key holds YAML.
                      maxLength: 1024
                      nullable: true
                      type: string
                    overValues:
                      description: Whether it wins over spec.values.
                      nullable: true
                      type: boolean
                    optional:
                      default: false
                      description: Whether the object or its key may be missing.
                      type: boolean
                  required:
                  - name
                  - kind
                  type: object
                maxItems: 100
                nullable: true
                type: array
              values:
                description: Inline values, merged over valuesFrom.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              crds:
                default: Apply
                description: Whether the chart's crds directory is kept applied, only created, or left
                  out.
                enum:
                - Apply
                - Create
                - Skip
                type: string
              deletionPolicy:
                default: Delete
                description: Whether the children are deleted with this Chart.
                enum:
                - Orphan
                - Delete
                type: string
              filesDigest:
                description: 'Set by its GitSync: the digest of the files in Git that this Chart names.'
                nullable: true
                type: string
              inherited:
                description: 'Set by driftmend: settings for the GitSyncs and Charts that this Chart translates.'
                nullable: true
                properties:
                  repo:
                    description: The repository that this Chart comes from.
                    nullable: true
                    type: string
                  ref:
                    description: Its branch, tag or commit.
                    nullable: true
                    type: string
                  secretRef:
                    description: A Secret with the credentials for that repository.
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
                    description: The keys that its commits must be signed with.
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
                  schedule:
                    description: When it is fetched.
                    nullable: true
                    type: string
                  timezone:
                    description: The schedule's time zone.
                    nullable: true
                    type: string
                  remoteBases:
                    description: The URL prefixes of the remote bases that are allowed.
                    items:
                      type: string
                    nullable: true
                    type: array
                  decryption:
                    description: The SOPS keys for the directories of translated Argo CD Applications.
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret with keys for SOPS.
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
                  ambient:
                    description: Whether sops may use the daemon's cloud identity.
                    nullable: true
                    type: boolean
                type: object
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
              chart:
                description: The chart whose render is enforced.
                type: object
                properties:
                  name:
                    description: Its name.
                    type: string
                  version:
                    description: Its version.
                    type: string
                  appVersion:
                    description: The version of what it installs.
                    type: string
                  digest:
                    description: The digest of its OCI manifest, its archive, or its files in Git.
                    type: string
              enforcedRevision:
                description: A digest of the render that is enforced.
                type: string
              revision:
                description: A digest of the render last applied in full.
                type: string
              reconciledBy:
                description: The daemon that wrote this status.
                type: object
                properties:
                  timezone:
                    description: The daemon's time zone, which is the default of spec.timezone.
                    type: string
              occasion:
                description: 'Decides which Helm hooks run: install, upgrade or adoption.'
                type: string
        required:
        - spec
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modules.driftmend.dev
  annotations:
    driftmend.dev/children: apps/v1/Deployment,v1/Service
spec:
  group: driftmend.dev
  names:
    kind: Module
    listKind: ModuleList
    plural: modules
    singular: module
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
      jsonPath: .spec.workerSettings.replicas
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
        specReplicasPath: .spec.workerSettings.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        description: One container as a Deployment, with a Service if it has ports.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The container that you want, and how to run it.
            properties:
              image:
                description: The container's image.
                pattern: "^\\S+$"
                type: string
              command:
                description: Replaces the image's entrypoint.
                items:
                  type: string
                nullable: true
                type: array
              args:
                description: Replaces the image's arguments.
                items:
                  type: string
                nullable: true
                type: array
              ports:
                description: The ports that the container listens on. The Service has the same.
                items:
                  properties:
                    name:
                      description: Its name, also in the Service.
                      maxLength: 15
                      nullable: true
                      pattern: "^([0-9]+-)*[0-9]*[a-z][a-z0-9]*(-[a-z0-9]+)*$"
                      type: string
                    containerPort:
                      description: Its number, also in the Service.
                      maximum: 65535
                      minimum: 1
                      type: integer
                    protocol:
                      default: TCP
                      description: The port's protocol.
                      enum:
                      - TCP
                      - UDP
                      - SCTP
                      type: string
                  required:
                  - containerPort
                  type: object
                maxItems: 100
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - containerPort
                - protocol
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: two ports have the same name
                  rule: self.all(p, !has(p.name) || self.exists_one(q, has(q.name) && q.name == p.name))
              healthCheck:
                description: The HTTP request for the startup, readiness and liveness probes.
                nullable: true
                properties:
                  path:
                    description: A path that answers GET with 200 to 399.
                    pattern: "^/"
                    type: string
                  port:
                    description: The name or the number of one of the TCP ports.
                    maxLength: 15
                    x-kubernetes-int-or-string: true
                required:
                - path
                - port
                type: object
              env:
                description: Environment variables, as in a Pod.
                items:
                  properties:
                    name:
                      description: The variable's name.
                      minLength: 1
                      type: string
                    value:
                      description: Its value; $(NAME) stands for an earlier one.
                      nullable: true
                      type: string
                    valueFrom:
                      description: Where its value comes from, such as a secretKeyRef, as in a Pod.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              envFrom:
                description: ConfigMaps and Secrets to take variables from, as in a Pod.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              volumes:
                description: Volumes of any type, as in a Pod.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              volumeMounts:
                description: Where the container mounts the volumes, as in a Pod.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              serviceAccountName:
                description: The pods' ServiceAccount.
                nullable: true
                type: string
              imagePullSecrets:
                description: Secrets with the credentials for pulling the image.
                items:
                  properties:
                    name:
                      description: A Secret in the Module's namespace.
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                nullable: true
                type: array
              securityContext:
                description: The fields of a Pod's securityContext and of a container's.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podLabels:
                additionalProperties:
                  type: string
                description: More labels for the pods.
                nullable: true
                type: object
                x-kubernetes-validations:
                - message: driftmend.dev/module is the selector, and cannot be set
                  rule: "!('driftmend.dev/module' in self)"
              podAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for the pods.
                nullable: true
                type: object
              workerSettings:
                default: {}
                description: How many pods run, how large and where.
                properties:
                  replicas:
                    default: 1
                    description: How many pods run.
                    minimum: 0
                    type: integer
                    format: int32
                  resources:
                    description: The container's requests and limits.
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
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that a node must have.
                    nullable: true
                    type: object
                  tolerations:
                    description: The taints that the pods tolerate, as in a Pod.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
            required:
            - image
            type: object
            x-kubernetes-validations:
            - message: healthCheck.port must be the name or the number of one of the TCP ports
              rule: "!has(self.healthCheck) || has(self.ports) && self.ports.exists(p, p.protocol == 'TCP'
                && (self.healthCheck.port == p.containerPort || has(p.name) && self.healthCheck.port ==
                p.name))"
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
        required:
        - spec
