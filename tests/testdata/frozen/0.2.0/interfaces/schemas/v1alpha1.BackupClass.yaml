properties:
  apiVersion:
    type: string
  kind:
    type: string
  metadata:
    type: object
  spec:
    properties:
      destination:
        properties:
          ca:
            properties:
              configMapName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              key:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              secretName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: give exactly one of secretName and configMapName
              rule: has(self.secretName) != has(self.configMapName)
          endpoint:
            maxLength: 512
            type: string
            x-kubernetes-validations:
            - message: must be an http:// or https:// URL, with no credentials or
                query
              rule: self.matches('^https?://[^/@?# ]+(/[^@?# ]*)?$')
          pathStyle:
            type: boolean
          region:
            type: string
          secretName:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          url:
            maxLength: 512
            type: string
            x-kubernetes-validations:
            - message: must be s3://bucket, gs://bucket or azblob://container, with
                or without a /prefix, and with no credentials, port or query
              rule: self.matches('^(s3|gs|azblob)://[a-zA-Z0-9][-._a-zA-Z0-9]*(/[^?#]*)?$')
          volume:
            properties:
              claimName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              size:
                anyOf:
                - type: integer
                - type: string
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be more than zero
                  rule: 'type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity(''0''))'
              storageClassName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: size and storageClassName do not apply to an existing claimName
              rule: '!has(self.claimName) || !(has(self.size) || has(self.storageClassName))'
        type: object
        x-kubernetes-validations:
        - message: give url or volume, not both
          rule: '!(has(self.url) && has(self.volume))'
        - message: endpoint, region, pathStyle, ca and secretName need url
          rule: has(self.url) || !(has(self.endpoint) || has(self.region) || has(self.pathStyle)
            || has(self.ca) || has(self.secretName))
        - message: region and pathStyle are for s3:// only
          rule: '!has(self.url) || self.url.startsWith(''s3://'') || !(has(self.region)
            || has(self.pathStyle))'
      encryption:
        properties:
          recipients:
            items:
              maxLength: 2048
              type: string
            maxItems: 16
            minItems: 1
            type: array
            x-kubernetes-validations:
            - message: each must be an age public key, which starts with age1; never
                give a private key
              rule: self.all(r, r.startsWith('age1'))
        required:
        - recipients
        type: object
      keep:
        properties:
          daily:
            format: int32
            minimum: 0
            type: integer
          monthly:
            format: int32
            minimum: 0
            type: integer
          weekly:
            format: int32
            minimum: 0
            type: integer
          within:
            maxLength: 20
            type: string
            x-kubernetes-validations:
            - message: must be a positive duration in h, m and s, such as 72h or 1h30m
              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
                >= duration('1s')
          yearly:
            format: int32
            minimum: 0
            type: integer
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
                startupProbe:
                  properties:
                    exec:
                      properties:
                        command:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    failureThreshold:
                      format: int32
                      type: integer
                    grpc:
                      properties:
                        mode:
                          type: string
                        port:
                          format: int32
                          type: integer
                        service:
                          default: ""
                          type: string
                      required:
                      - port
                      type: object
                    httpGet:
                      properties:
                        host:
                          type: string
                        httpHeaders:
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
                        path:
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          x-kubernetes-int-or-string: true
                        protocol:
                          type: string
                        scheme:
                          type: string
                      required:
                      - port
                      type: object
                    initialDelaySeconds:
                      format: int32
                      type: integer
                    periodSeconds:
                      format: int32
                      type: integer
                    successThreshold:
                      format: int32
                      type: integer
                    tcpSocket:
                      properties:
                        host:
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          x-kubernetes-int-or-string: true
                      required:
                      - port
                      type: object
                    terminationGracePeriodSeconds:
                      format: int64
                      type: integer
                    timeoutSeconds:
                      format: int32
                      type: integer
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
      pointInTime:
        properties:
          maxLag:
            maxLength: 20
            type: string
            x-kubernetes-validations:
            - message: must be a duration from 1s to 1h, such as 10s or 5m
              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
                >= duration('1s') && duration(self) <= duration('1h')
          window:
            maxLength: 20
            type: string
            x-kubernetes-validations:
            - message: must be a positive duration in h, m and s, such as 168h or
                1h30m
              rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
                >= duration('1s')
        required:
        - window
        type: object
      timeZone:
        maxLength: 64
        type: string
      verify:
        properties:
          identitySecretName:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          ignoreObjects:
            items:
              maxLength: 256
              minLength: 1
              type: string
            maxItems: 256
            type: array
          mode:
            enum:
            - Auto
            - Restore
            - Checksum
            type: string
          recheck:
            type: boolean
          scratchSize:
            anyOf:
            - type: integer
            - type: string
            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
            x-kubernetes-int-or-string: true
            x-kubernetes-validations:
            - message: must be more than zero
              rule: 'type(self) == int ? self > 0 : quantity(self).isGreaterThan(quantity(''0''))'
          storageClassName:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
        type: object
        x-kubernetes-validations:
        - message: 'mode Checksum has no scratch volume: drop scratchSize and storageClassName'
          rule: '!has(self.mode) || self.mode != ''Checksum'' || !(has(self.scratchSize)
            || has(self.storageClassName))'
        - message: 'mode Checksum restores no object: drop ignoreObjects'
          rule: '!has(self.mode) || self.mode != ''Checksum'' || !has(self.ignoreObjects)'
    type: object
required:
- spec
type: object
