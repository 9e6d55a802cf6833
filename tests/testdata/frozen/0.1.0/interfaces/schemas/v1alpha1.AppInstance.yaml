properties:
  apiVersion:
    type: string
  kind:
    type: string
  metadata:
    type: object
  spec:
    properties:
      args:
        items:
          type: string
        type: array
      clusterRef:
        maxLength: 253
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        type: string
      command:
        items:
          type: string
        type: array
      image:
        maxLength: 1024
        pattern: ^\S+$
        type: string
      migrate:
        properties:
          backupRef:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          command:
            items:
              type: string
            minItems: 1
            type: array
          timeout:
            maxLength: 20
            type: string
            x-kubernetes-validations:
            - message: must be a positive duration in h, m and s, such as 72h or 1h30m
              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
                >= duration('1s')
        required:
        - backupRef
        - command
        type: object
      pod:
        properties:
          affinity:
            properties:
              nodeAffinity:
                properties:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    items:
                      properties:
                        preference:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchFields:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        weight:
                          format: int32
                          type: integer
                      required:
                      - preference
                      - weight
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  requiredDuringSchedulingIgnoredDuringExecution:
                    properties:
                      nodeSelectorTerms:
                        items:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchFields:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-map-type: atomic
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - nodeSelectorTerms
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              podAffinity:
                properties:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    items:
                      properties:
                        podAffinityTerm:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            mismatchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            namespaceSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                          type: object
                        weight:
                          format: int32
                          type: integer
                      required:
                      - podAffinityTerm
                      - weight
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  requiredDuringSchedulingIgnoredDuringExecution:
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        mismatchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        namespaces:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        topologyKey:
                          type: string
                      required:
                      - topologyKey
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              podAntiAffinity:
                properties:
                  preferredDuringSchedulingIgnoredDuringExecution:
                    items:
                      properties:
                        podAffinityTerm:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            mismatchLabelKeys:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            namespaceSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            topologyKey:
                              type: string
                          required:
                          - topologyKey
                          type: object
                        weight:
                          format: int32
                          type: integer
                      required:
                      - podAffinityTerm
                      - weight
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  requiredDuringSchedulingIgnoredDuringExecution:
                    items:
                      properties:
                        labelSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        mismatchLabelKeys:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        namespaceSelector:
                          properties:
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    type: string
                                  operator:
                                    type: string
                                  values:
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        namespaces:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        topologyKey:
                          type: string
                      required:
                      - topologyKey
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
          annotations:
            additionalProperties:
              type: string
            type: object
          env:
            items:
              properties:
                name:
                  type: string
                value:
                  type: string
                valueFrom:
                  properties:
                    configMapKeyRef:
                      properties:
                        key:
                          type: string
                        name:
                          default: ""
                          type: string
                        optional:
                          type: boolean
                      required:
                      - key
                      type: object
                      x-kubernetes-map-type: atomic
                    fieldRef:
                      properties:
                        apiVersion:
                          type: string
                        fieldPath:
                          type: string
                      required:
                      - fieldPath
                      type: object
                      x-kubernetes-map-type: atomic
                    fileKeyRef:
                      properties:
                        key:
                          type: string
                        optional:
                          default: false
                          type: boolean
                        path:
                          type: string
                        volumeName:
                          type: string
                      required:
                      - key
                      - path
                      - volumeName
                      type: object
                      x-kubernetes-map-type: atomic
                    resourceFieldRef:
                      properties:
                        containerName:
                          type: string
                        divisor:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        resource:
                          type: string
                      required:
                      - resource
                      type: object
                      x-kubernetes-map-type: atomic
                    secretKeyRef:
                      properties:
                        key:
                          type: string
                        name:
                          default: ""
                          type: string
                        optional:
                          type: boolean
                      required:
                      - key
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
              required:
              - name
              type: object
            maxItems: 64
            type: array
            x-kubernetes-validations:
            - message: HOLDFAST_JOB is set by the operator
              rule: self.all(e, e.name != 'HOLDFAST_JOB')
          image:
            pattern: ^\S+$
            type: string
          imagePullSecrets:
            items:
              properties:
                name:
                  default: ""
                  type: string
              type: object
              x-kubernetes-map-type: atomic
            type: array
          labels:
            additionalProperties:
              type: string
            type: object
          nodeSelector:
            additionalProperties:
              type: string
            type: object
          priorityClassName:
            type: string
          resources:
            properties:
              claims:
                items:
                  properties:
                    name:
                      type: string
                    request:
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              limits:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              requests:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
            type: object
          securityContext:
            properties:
              appArmorProfile:
                properties:
                  localhostProfile:
                    type: string
                  type:
                    type: string
                required:
                - type
                type: object
              fsGroup:
                format: int64
                type: integer
              fsGroupChangePolicy:
                type: string
              runAsGroup:
                format: int64
                type: integer
              runAsNonRoot:
                type: boolean
              runAsUser:
                format: int64
                type: integer
              seLinuxChangePolicy:
                type: string
              seLinuxOptions:
                properties:
                  level:
                    type: string
                  role:
                    type: string
                  type:
                    type: string
                  user:
                    type: string
                type: object
              seccompProfile:
                properties:
                  localhostProfile:
                    type: string
                  type:
                    type: string
                required:
                - type
                type: object
              supplementalGroups:
                items:
                  format: int64
                  type: integer
                type: array
                x-kubernetes-list-type: atomic
              supplementalGroupsPolicy:
                type: string
              sysctls:
                items:
                  properties:
                    name:
                      type: string
                    value:
                      type: string
                  required:
                  - name
                  - value
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              windowsOptions:
                properties:
                  gmsaCredentialSpec:
                    type: string
                  gmsaCredentialSpecName:
                    type: string
                  hostProcess:
                    type: boolean
                  runAsUserName:
                    type: string
                type: object
            type: object
          serviceAccountName:
            type: string
          sidecars:
            items:
              properties:
                args:
                  items:
                    type: string
                  type: array
                env:
                  items:
                    properties:
                      name:
                        type: string
                      value:
                        type: string
                      valueFrom:
                        properties:
                          configMapKeyRef:
                            properties:
                              key:
                                type: string
                              name:
                                default: ""
                                type: string
                              optional:
                                type: boolean
                            required:
                            - key
                            type: object
                            x-kubernetes-map-type: atomic
                          fieldRef:
                            properties:
                              apiVersion:
                                type: string
                              fieldPath:
                                type: string
                            required:
                            - fieldPath
                            type: object
                            x-kubernetes-map-type: atomic
                          fileKeyRef:
                            properties:
                              key:
                                type: string
                              optional:
                                default: false
                                type: boolean
                              path:
                                type: string
                              volumeName:
                                type: string
                            required:
                            - key
                            - path
                            - volumeName
                            type: object
                            x-kubernetes-map-type: atomic
                          resourceFieldRef:
                            properties:
                              containerName:
                                type: string
                              divisor:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                x-kubernetes-int-or-string: true
                              resource:
                                type: string
                            required:
                            - resource
                            type: object
                            x-kubernetes-map-type: atomic
                          secretKeyRef:
                            properties:
                              key:
                                type: string
                              name:
                                default: ""
                                type: string
                              optional:
                                type: boolean
                            required:
                            - key
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                    required:
                    - name
                    type: object
                  type: array
                image:
                  pattern: ^\S+$
                  type: string
                name:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                  x-kubernetes-validations:
                  - message: the names holdfast, install and scratch are taken
                    rule: '!(self in [''holdfast'', ''install'', ''scratch''])'
                resources:
                  properties:
                    claims:
                      items:
                        properties:
                          name:
                            type: string
                          request:
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    limits:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      type: object
                    requests:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      type: object
                  type: object
              required:
              - image
              - name
              type: object
            maxItems: 4
            type: array
            x-kubernetes-list-map-keys:
            - name
            x-kubernetes-list-type: map
          tolerations:
            items:
              properties:
                effect:
                  type: string
                key:
                  type: string
                operator:
                  type: string
                tolerationSeconds:
                  format: int64
                  type: integer
                value:
                  type: string
              type: object
            type: array
        type: object
      port:
        format: int32
        maximum: 65535
        minimum: 1
        type: integer
      readinessPath:
        pattern: ^/\S*$
        type: string
      replicas:
        default: 1
        format: int32
        minimum: 0
        type: integer
    required:
    - image
    type: object
    x-kubernetes-validations:
    - message: pod.image cannot be set; use image
      rule: '!has(self.pod) || !has(self.pod.image)'
    - message: no sidecar can be named app, as the application's container is
      rule: '!has(self.pod) || !has(self.pod.sidecars) || self.pod.sidecars.all(s,
        s.name != ''app'')'
    - message: readinessPath needs a port
      rule: '!has(self.readinessPath) || has(self.port)'
  status:
    default:
      observedGeneration: -1
    properties:
      backupRequest:
        type: string
      conditions:
        items:
          properties:
            lastTransitionTime:
              format: date-time
              type: string
            message:
              maxLength: 32768
              type: string
            observedGeneration:
              format: int64
              minimum: 0
              type: integer
            reason:
              maxLength: 1024
              minLength: 1
              pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
              type: string
            status:
              enum:
              - "True"
              - "False"
              - Unknown
              type: string
            type:
              maxLength: 316
              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
              type: string
          required:
          - lastTransitionTime
          - message
          - reason
          - status
          - type
          type: object
        type: array
        x-kubernetes-list-map-keys:
        - type
        x-kubernetes-list-type: map
      database:
        properties:
          credentialsRevision:
            type: string
          engine:
            type: string
          name:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
        required:
        - engine
        - name
        type: object
      image:
        type: string
      lastHandledReconcileAt:
        type: string
      migration:
        properties:
          backupID:
            type: string
          backupRef:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          failure:
            properties:
              message:
                type: string
              reason:
                type: string
            required:
            - reason
            type: object
          id:
            type: string
          image:
            type: string
          job:
            type: string
          phase:
            type: string
        required:
        - backupRef
        - id
        - image
        - phase
        type: object
      observedGeneration:
        format: int64
        type: integer
      readyReplicas:
        format: int32
        type: integer
      replicas:
        format: int32
        type: integer
      selector:
        type: string
      summary:
        type: string
    type: object
required:
- spec
type: object
x-kubernetes-validations:
- message: with a port, the name must have at most 63 lower-case letters, digits and
    hyphens, and start with a letter, as the Service is named after it
  rule: '!has(self.spec.port) || self.metadata.name.matches(''^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$'')'
