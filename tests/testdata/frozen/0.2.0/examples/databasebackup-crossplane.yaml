# A managed server that Crossplane made. The Secret is that of writeConnectionSecretToRef.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: orders-connection
    database: orders
  schedule: "0 2 * * *"
