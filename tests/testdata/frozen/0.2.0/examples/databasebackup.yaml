# A nightly backup to a volume that the operator claims. The Secret orders-app has the keys
# host, username, password and dbname, or else uri.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: orders-app
  schedule: "0 2 * * *"
  retention: 7
