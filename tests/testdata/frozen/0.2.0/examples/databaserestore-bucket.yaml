# Restores the newest good backup from a bucket alone, when the cluster that took it is gone.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  name: recover-orders
spec:
  from:
    # As the DatabaseBackup had it.
    destination:
      url: s3://backups/production
      endpoint: https://s3.example.com
      pathStyle: true
      secretName: backups-s3
    name: orders-offsite
    namespace: shop
    # Only for encrypted backups: a Secret with the age private key.
    identitySecretName: backups-age
  connection:
    engine: postgres
    secretName: orders-app
  # The new server has other roles than the old one.
  ownership: Target
