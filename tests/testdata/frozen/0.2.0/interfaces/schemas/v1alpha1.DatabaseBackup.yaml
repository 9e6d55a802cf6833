properties:
  apiVersion:
    type: string
  kind:
    type: string
  metadata:
    type: object
  spec:
    properties:
      className:
        maxLength: 253
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        type: string
      clusterRef:
        maxLength: 253
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        type: string
        x-kubernetes-validations:
        - message: 'must be the name of a Database: at most 40 lower-case letters,
            digits and hyphens'
          rule: self.matches('^[a-z][-a-z0-9]{0,39}$')
      connection:
        properties:
          database:
            type: string
          engine:
            enum:
            - postgres
            - mysql
            type: string
          host:
            maxLength: 1024
            minLength: 1
            type: string
            x-kubernetes-validations:
            - message: host is a name or an address; put a URL in the Secret's uri
                key
              rule: '!self.contains(''@'') && !self.contains(''://'')'
          keys:
            properties:
              database:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              host:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              password:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              port:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              uri:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
              username:
                maxLength: 253
                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                type: string
            type: object
          port:
            format: int32
            maximum: 65535
            minimum: 1
            type: integer
          secretName:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          tls:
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
              clientCertSecretName:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              mode:
                enum:
                - disable
                - allow
                - prefer
                - require
                - verify-ca
                - verify-full
                type: string
            type: object
          username:
            type: string
        required:
        - engine
        type: object
        x-kubernetes-validations:
        - message: give secretName, host or both
          rule: has(self.secretName) || has(self.host)
        - message: keys needs secretName
          rule: '!has(self.keys) || has(self.secretName)'
      databases:
        items:
          maxLength: 64
          minLength: 1
          type: string
        maxItems: 256
        type: array
        x-kubernetes-list-type: set
      deletionPolicy:
        enum:
        - Retain
        - Delete
        type: string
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
      excludeTableData:
        items:
          maxLength: 256
          minLength: 1
          type: string
        maxItems: 256
        type: array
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
      maxAge:
        maxLength: 20
        type: string
        x-kubernetes-validations:
        - message: must be a positive duration in h, m and s, such as 72h or 1h30m
          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
            >= duration('1s')
      method:
        enum:
        - Logical
        - Physical
        type: string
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
      retention:
        default: 7
        format: int32
        minimum: 1
        type: integer
      schedule:
        maxLength: 256
        type: string
        x-kubernetes-validations:
        - message: put the time zone in spec.timeZone, not in TZ= or CRON_TZ=
          rule: '!self.contains(''TZ='')'
        - message: must have five fields (minute, hour, day of month, month, day of
            week; no seconds), or be @hourly, @daily, @weekly, @monthly or @yearly
          rule: self.contains('TZ=') || self.matches('^ *(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|[^
            @]+( +[^ ]+){4}) *$')
      suspend:
        type: boolean
      timeZone:
        maxLength: 64
        type: string
      timeout:
        maxLength: 20
        type: string
        x-kubernetes-validations:
        - message: must be a positive duration in h, m and s, such as 72h or 1h30m
          rule: self.matches('^([0-9]{1,5}([.][0-9]+)?[hms])+$') && duration(self)
            >= duration('1s')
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
    required:
    - schedule
    type: object
    x-kubernetes-validations:
    - message: give exactly one of clusterRef and connection
      rule: has(self.clusterRef) != has(self.connection)
    - message: method Physical is restored from the archive, so it needs pointInTime
      rule: has(self.pointInTime) || has(self.className) || !has(self.method) || self.method
        != 'Physical'
    - message: verify.identitySecretName serves to replay the archive, so it needs
        pointInTime
      rule: has(self.pointInTime) || has(self.className) || !has(self.verify) || !has(self.verify.identitySecretName)
  status:
    default:
      observedGeneration: -1
    properties:
      backups:
        items:
          properties:
            bytes:
              format: int64
              type: integer
            duration:
              type: string
            held:
              type: boolean
            id:
              type: string
            onDemand:
              type: boolean
            pinned:
              type: boolean
            rows:
              format: int64
              type: integer
            state:
              type: string
            time:
              format: date-time
              type: string
          required:
          - bytes
          - duration
          - id
          - rows
          - state
          - time
          type: object
        type: array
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
      databaseCount:
        type: integer
      databasePaused:
        type: boolean
      databases:
        items:
          type: string
        type: array
      jobs:
        items:
          properties:
            ended:
              type: boolean
            image:
              type: string
            inputs:
              type: string
            name:
              type: string
            obstacle:
              properties:
                message:
                  type: string
                reason:
                  type: string
              required:
              - reason
              type: object
            onDemand:
              type: boolean
            role:
              type: string
            uid:
              type: string
          required:
          - name
          - role
          - uid
          type: object
        type: array
      lastBackupTime:
        format: date-time
        type: string
      lastCheck:
        properties:
          failure:
            properties:
              message:
                type: string
              reason:
                type: string
            required:
            - reason
            type: object
          failures:
            format: int32
            type: integer
          image:
            type: string
          inputs:
            type: string
          job:
            type: string
          time:
            format: date-time
            type: string
        required:
        - job
        - time
        type: object
      lastHandledBackupNow:
        type: string
      lastHandledReconcileAt:
        type: string
      lastPurge:
        properties:
          failure:
            properties:
              message:
                type: string
              reason:
                type: string
            required:
            - reason
            type: object
          failures:
            format: int32
            type: integer
          image:
            type: string
          inputs:
            type: string
          job:
            type: string
          time:
            format: date-time
            type: string
        required:
        - job
        - time
        type: object
      lastRun:
        properties:
          failure:
            properties:
              message:
                type: string
              reason:
                type: string
            required:
            - reason
            type: object
          failures:
            format: int32
            type: integer
          image:
            type: string
          inputs:
            type: string
          job:
            type: string
          time:
            format: date-time
            type: string
        required:
        - job
        - time
        type: object
      lastVerifiedTime:
        format: date-time
        type: string
      nextBackupTime:
        format: date-time
        type: string
      observedGeneration:
        format: int64
        type: integer
      operatorLease:
        type: string
      pendingCheck:
        type: boolean
      pendingRun:
        properties:
          heldUp:
            type: string
          job:
            type: string
          notBefore:
            format: date-time
            type: string
          onDemand:
            type: boolean
        required:
        - job
        type: object
      problems:
        items:
          properties:
            message:
              type: string
            reason:
              type: string
          required:
          - reason
          type: object
        type: array
      recoveryWindow:
        properties:
          from:
            format: date-time
            type: string
          gaps:
            items:
              properties:
                from:
                  format: date-time
                  type: string
                to:
                  format: date-time
                  type: string
              required:
              - from
              - to
              type: object
            type: array
          provenTo:
            format: date-time
            type: string
          stretch:
            type: string
          to:
            format: date-time
            type: string
        type: object
      repository:
        type: string
      requests:
        items:
          properties:
            backupID:
              type: string
            failure:
              type: string
            id:
              type: string
            job:
              type: string
          required:
          - id
          type: object
        type: array
      restoreTestDuration:
        type: string
      scheduledSince:
        format: date-time
        type: string
      server:
        properties:
          bytes:
            format: int64
            type: integer
          flavor:
            type: string
          identity:
            type: string
          major:
            type: string
          version:
            type: string
        required:
        - flavor
        - major
        - version
        type: object
      settings:
        type: object
        x-kubernetes-preserve-unknown-fields: true
      space:
        properties:
          freeBytes:
            format: int64
            type: integer
          totalBytes:
            format: int64
            type: integer
        required:
        - freeBytes
        - totalBytes
        type: object
      spared:
        items:
          properties:
            id:
              type: string
            until:
              format: date-time
              type: string
          required:
          - id
          - until
          type: object
        type: array
      streamer:
        properties:
          failure:
            properties:
              message:
                type: string
              reason:
                type: string
            required:
            - reason
            type: object
          heldBytes:
            format: int64
            type: integer
          heldLimitBytes:
            format: int64
            type: integer
          lastRelease:
            properties:
              failure:
                properties:
                  message:
                    type: string
                  reason:
                    type: string
                required:
                - reason
                type: object
              failures:
                format: int32
                type: integer
              image:
                type: string
              inputs:
                type: string
              job:
                type: string
              time:
                format: date-time
                type: string
            required:
            - job
            - time
            type: object
          since:
            format: date-time
            type: string
          slot:
            type: string
          stretch:
            type: string
          stretchWithRun:
            type: string
        required:
        - since
        type: object
      summary:
        type: string
      verdict:
        properties:
          backupID:
            type: string
          message:
            type: string
          reason:
            type: string
        required:
        - backupID
        - reason
        type: object
      warnings:
        items:
          properties:
            message:
              type: string
            reason:
              type: string
          required:
          - reason
          type: object
        type: array
    type: object
required:
- spec
type: object
