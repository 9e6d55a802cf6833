# PostgreSQL with a primary and two replicas, and its nightly backup. They may be applied in any
# order. Applications connect with the Secret orders-db-app.
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  name: orders-db
spec:
  engine: postgres
  version: "16"
  replicas: 3
  storage: 50Gi
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders-db-nightly
spec:
  clusterRef: orders-db
  schedule: "0 2 * * *"
  retention: 7
