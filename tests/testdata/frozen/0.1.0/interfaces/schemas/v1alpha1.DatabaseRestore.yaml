properties:
  apiVersion:
    type: string
  kind:
    type: string
  metadata:
    type: object
  spec:
    properties:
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
          properties:
            as:
              maxLength: 64
              minLength: 1
              type: string
            name:
              maxLength: 64
              minLength: 1
              type: string
          required:
          - name
          type: object
        maxItems: 256
        minItems: 1
        type: array
      disconnect:
        type: boolean
      from:
        properties:
          backupID:
            maxLength: 128
            pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
            type: string
          backupRef:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          before:
            format: date-time
            pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$
            type: string
            x-kubernetes-validations:
            - message: must be a time in this century, such as 2026-03-01T02:00:00Z
              rule: self > timestamp('2000-01-01T00:00:00Z')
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
                - message: must be an http:// or https:// URL, with no credentials
                    or query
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
                - message: must be s3://bucket, gs://bucket or azblob://container,
                    with or without a /prefix, and with no credentials, port or query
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
          identitySecretName:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          name:
            maxLength: 253
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
            type: string
          namespace:
            maxLength: 63
            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
            type: string
        type: object
        x-kubernetes-validations:
        - message: give exactly one of backupRef and destination
          rule: has(self.backupRef) != has(self.destination)
        - message: destination needs name, that of the DatabaseBackup which wrote
            the backups
          rule: '!has(self.destination) || has(self.name)'
        - message: name and namespace need destination
          rule: has(self.destination) || !(has(self.name) || has(self.__namespace__))
        - message: give backupID or before, not both
          rule: '!(has(self.backupID) && has(self.before))'
      ifExists:
        enum:
        - Fail
        - Replace
        type: string
      ownership:
        enum:
        - Preserve
        - Target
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
      tables:
        items:
          maxLength: 256
          minLength: 1
          type: string
        maxItems: 256
        minItems: 1
        type: array
    required:
    - from
    type: object
    x-kubernetes-validations:
    - message: without from.backupRef, clusterRef or connection must name the target
      rule: has(self.clusterRef) || has(self.connection) || has(self.from.backupRef)
    - message: give clusterRef or connection, not both
      rule: '!(has(self.clusterRef) && has(self.connection))'
    - message: with clusterRef, ownership Target would give everything to a superuser;
        to give it to the Database's owner, use connection with the Secret <name>-app
      rule: '!has(self.clusterRef) || !has(self.ownership) || self.ownership != ''Target'''
    - message: 'tables come from one database: list only that one in databases'
      rule: '!has(self.tables) || !has(self.databases) || size(self.databases) ==
        1'
    - message: 'disconnect needs ifExists: Replace'
      rule: '!has(self.disconnect) || !self.disconnect || has(self.ifExists) && self.ifExists
        == ''Replace'''
    - message: from cannot change; make another DatabaseRestore
      rule: self.from == oldSelf.from
    - message: clusterRef cannot change; make another DatabaseRestore
      rule: has(self.clusterRef) == has(oldSelf.clusterRef) && (!has(self.clusterRef)
        || self.clusterRef == oldSelf.clusterRef)
    - message: connection cannot change; make another DatabaseRestore
      rule: has(self.connection) == has(oldSelf.connection) && (!has(self.connection)
        || self.connection == oldSelf.connection)
    - message: databases cannot change; make another DatabaseRestore
      rule: has(self.databases) == has(oldSelf.databases) && (!has(self.databases)
        || self.databases == oldSelf.databases)
    - message: tables cannot change; make another DatabaseRestore
      rule: has(self.tables) == has(oldSelf.tables) && (!has(self.tables) || self.tables
        == oldSelf.tables)
    - message: ifExists cannot change; make another DatabaseRestore
      rule: has(self.ifExists) == has(oldSelf.ifExists) && (!has(self.ifExists) ||
        self.ifExists == oldSelf.ifExists)
    - message: ownership cannot change; make another DatabaseRestore
      rule: has(self.ownership) == has(oldSelf.ownership) && (!has(self.ownership)
        || self.ownership == oldSelf.ownership)
  status:
    default:
      observedGeneration: -1
    properties:
      alreadyRestored:
        type: boolean
      backupID:
        type: string
      backupTime:
        format: date-time
        type: string
      completionTime:
        format: date-time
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
      databases:
        items:
          properties:
            displaced:
              items:
                type: string
              type: array
            name:
              type: string
            rows:
              format: int64
              type: integer
          required:
          - name
          - rows
          type: object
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
      lastHandledReconcileAt:
        type: string
      lastHandledRetry:
        type: string
      lastJob:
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
      observedGeneration:
        format: int64
        type: integer
      pendingRetry:
        type: boolean
      plan:
        properties:
          flavor:
            type: string
          toolsMajor:
            type: string
        required:
        - flavor
        - toolsMajor
        type: object
      repository:
        type: string
      rows:
        format: int64
        type: integer
      summary:
        type: string
    type: object
required:
- spec
type: object
