# Every Monday, a masked copy of the newest backup replaces the one in staging.
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseCopy
metadata:
  name: orders-staging
spec:
  from:
    backupRef: orders
  # A login on the staging server, in a Secret of this namespace. Staging gets no key and no access to the bucket.
  connection:
    engine: postgres
    secretName: staging-login
    database: orders_staging
  ownership: Target
  schedule: "0 5 * * 1"
  disconnect: true
  mask:
    # kubectl create secret generic orders-mask --from-literal=key="$(openssl rand -base64 32)"
    keySecretName: orders-mask
    # `holdfast mask init` prints a first draft of these.
    columns:
      - {match: public.customers.email, with: email}
      - {match: public.customers.name, with: name}
      - {match: public.customers.born, with: date}
      - {match: "public.*.notes", with: "null"}
      - {match: public.products.title, with: keep}
      - {match: public.sessions, with: empty}
