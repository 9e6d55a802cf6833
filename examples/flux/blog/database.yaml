# A replicated MySQL and its backup, which need no order. Holdfast makes the passwords, and
# applications connect with the Secret blog-db-app.
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  name: blog-db
spec:
  engine: mysql
  version: "8.4"
  replicas: 3
  storage: 10Gi
  database: blog
  owner: blog
  # If the namespace or the cluster is lost, these same manifests bring back the newest backup.
  bootstrap:
    from:
      backupRef: blog-db-nightly
    # Change this to Fail once the first backup exists.
    ifNoBackup: Empty
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: blog-db-nightly
spec:
  clusterRef: blog-db
  schedule: "0 2 * * *"
  retention: 7
  destination:
    url: s3://backups/production
    endpoint: https://s3.example.com
    pathStyle: true
    secretName: backups-s3
