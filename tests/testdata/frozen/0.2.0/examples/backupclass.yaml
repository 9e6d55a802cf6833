# One policy for many databases. A cluster's administrator applies the class, and each team a short DatabaseBackup.
apiVersion: holdfast.dev/v1alpha1
kind: BackupClass
metadata:
  name: standard
spec:
  destination:
    url: s3://backups/production
    endpoint: https://s3.example.com
    pathStyle: true
    # Each namespace that uses the class has a Secret of this name.
    secretName: backups-s3
  timeZone: Europe/Berlin
  keep:
    weekly: 8
    monthly: 12
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  name: invoices
spec:
  className: standard
  connection:
    engine: postgres
    secretName: invoices-app
  schedule: "0 2 * * *"
