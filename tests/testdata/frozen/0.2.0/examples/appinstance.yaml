# An application of the Database in database.yaml. A new image is backed up for, migrated to, and
# only then rolled out.
apiVersion: holdfast.dev/v1alpha1
kind: AppInstance
metadata:
  name: orders
spec:
  image: registry.example/shop/orders:1.4.0
  replicas: 2
  port: 8080
  clusterRef: orders-db
  migrate:
    command: [/app/orders, migrate]
    backupRef: orders-db-nightly
