# A Database with all that production may need, its backup, and an application. The pooler needs the chart's
# pooler.image. The Secrets shop-payments and orders-certificate are yours; docs/how-to/expose-database.md lists
# the names that the certificate must have.
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  name: orders
spec:
  engine: postgres
  version: "16"
  replicas: 3
  storage: 50Gi
  autoGrow:
    limit: 500Gi
  databases:
    - name: search
      owner: indexer
      extensions: [pg_trgm]
  users:
    - name: web
      access:
        - {database: app, level: ReadWrite}
    - name: indexer
    - name: Data team
      secretName: orders-data-team
      connectionLimit: 10
      access:
        - {database: app, level: ReadOnly}
        - {database: search, level: ReadOnly}
  credentials:
    rotateEvery: 720h
  pooler:
    mode: Transaction
    replicas: 2
    poolSize: 10
  service:
    type: LoadBalancer
    annotations:
      external-dns.alpha.kubernetes.io/hostname: db.example.com
    sourceRanges: [10.0.0.0/8]
  tls:
    required: true
    extraNames: [db.example.com]
    secretName: orders-certificate
  paused: false
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders-nightly
spec:
  clusterRef: orders
  schedule: "0 2 * * *"
  retention: 7
---
apiVersion: holdfast.dev/v1alpha1
kind: AppInstance
metadata:
  name: shop
spec:
  image: registry.example/shop/web:1.4.0
  port: 8080
  readinessPath: /ready
  startupProbe:
    httpGet: {path: /live, port: 8080}
    periodSeconds: 2
    failureThreshold: 60
  livenessProbe:
    httpGet: {path: /live, port: 8080}
  clusterRef: orders
  user: web
  pooler: true
  migrate:
    command: [/app/web, migrate]
    user: app
    backupRef: orders-nightly
  envFrom:
    - configMapRef: {name: shop-settings}
  volumes:
    - {mountPath: /etc/shop, configMapName: shop-settings}
    - {mountPath: /run/payments/key, secretName: shop-payments, subPath: key}
    - {mountPath: /var/lib/shop, claimName: shop-uploads}
  pod:
    securityContext: {runAsUser: 999, fsGroup: 999}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  CURRENCY: EUR
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shop-uploads
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
