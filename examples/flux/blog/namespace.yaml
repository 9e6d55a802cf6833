apiVersion: v1
kind: Namespace
metadata:
  name: blog
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # Deleting the namespace would delete the database's volumes.
    kustomize.toolkit.fluxcd.io/prune: disabled
