# The application database of the CloudNativePG Cluster "orders", over verified TLS.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: orders
spec:
  connection:
    engine: postgres
    secretName: orders-app
    tls:
      ca:
        secretName: orders-ca
  schedule: "0 2 * * *"
