# Every database of the Zalando cluster "acid-orders". Its Secret holds only a user and a password.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: postgres.acid-orders.credentials.postgresql.acid.zalan.do
    host: acid-orders
  schedule: "0 2 * * *"
