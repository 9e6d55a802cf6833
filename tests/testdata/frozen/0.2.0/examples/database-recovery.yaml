# The same manifests for the first install and for a rebuild after losing the cluster. The Database
# starts from the last commit that reached the bucket, or without data if the bucket has none of it.
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  name: orders-db
spec:
  engine: postgres
  version: "16"
  replicas: 3
  storage: 50Gi
  bootstrap:
    from:
      backupRef: orders-db-offsite
    ifNoBackup: Empty
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders-db-offsite
spec:
  clusterRef: orders-db
  schedule: "0 2 * * *"
  retention: 7
  pointInTime:
    window: 168h
  destination:
    url: s3://backups/production
    endpoint: https://s3.example.com
    pathStyle: true
    secretName: backups-s3
