# A backup to an S3-compatible store, over verified TLS, with a longer history.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders-offsite
spec:
  connection:
    engine: postgres
    secretName: orders-app
    host: orders.db.example.com
    tls:
      mode: verify-full
      ca:
        configMapName: orders-ca
  excludeTableData: ["audit.*"]
  schedule: "30 3 * * *"
  timeZone: Europe/Berlin
  retention: 7
  keep:
    weekly: 8
    monthly: 12
  destination:
    url: s3://backups/production
    endpoint: https://s3.example.com
    pathStyle: true
    # Has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    secretName: backups-s3
  pod:
    resources:
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 1Gi}
