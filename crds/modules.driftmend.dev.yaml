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
