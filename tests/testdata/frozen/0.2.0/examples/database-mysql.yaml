# MySQL with a primary and two replicas, and its nightly backup. They may be applied in any
# order. Applications connect with the Secret shop-db-app.
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  name: shop-db
spec:
  engine: mysql
  version: "8.4"
  replicas: 3
  storage: 50Gi
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: shop-db-nightly
spec:
  clusterRef: shop-db
  schedule: "0 2 * * *"
  retention: 7
