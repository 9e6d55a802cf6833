# Brings a dropped table back into the live database, as it was before a given time. The
# DatabaseBackup "orders" supplies its destination, its server and its pod settings. If its login
# may only read, add a "connection" with that of the database's owner.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  name: invoices
spec:
  from:
    backupRef: orders
    before: "2026-03-01T09:00:00Z"
  tables: [public.invoices]
