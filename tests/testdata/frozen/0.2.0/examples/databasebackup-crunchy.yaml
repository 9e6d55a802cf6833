# The database of the user "app" in the Crunchy PostgresCluster "orders".
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: orders-pguser-app
  schedule: "0 2 * * *"
