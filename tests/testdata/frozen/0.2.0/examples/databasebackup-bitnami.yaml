# Every database of the release "orders" of Bitnami's chart. Its Secret holds only passwords.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: orders-postgresql
    host: orders-postgresql
    username: postgres
  schedule: "0 2 * * *"
