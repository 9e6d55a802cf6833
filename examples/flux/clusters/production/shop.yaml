apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-server
  namespace: flux-system
spec:
  dependsOn:
    - name: holdfast
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./shop/server
  interval: 30m
  retryInterval: 1m
  timeout: 10m
  prune: true
  wait: true
  postBuild:
    substituteFrom:
      # Has the key ORDERS_PASSWORD, and is not in Git.
      - kind: Secret
        name: shop-passwords
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-backups
  namespace: flux-system
spec:
  dependsOn:
    - name: shop-server
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./shop/backups
  interval: 30m
  retryInterval: 1m
  timeout: 10m
  prune: true
  wait: true
  # Flux applies no newer commit while it waits. With this it stops waiting as soon as the backup's check has
  # failed, so the commit that corrects a password is not held up for the whole timeout.
  healthCheckExprs:
    - apiVersion: holdfast.dev/v1alpha1
      kind: DatabaseBackup
      failed: status.conditions.exists(c, c.type == 'Ready' && c.status == 'False')
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
---
# The application waits until its database is known to be fit for backups.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop-app
  namespace: flux-system
spec:
  dependsOn:
    - name: shop-backups
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./shop/app
  interval: 30m
  retryInterval: 1m
  timeout: 10m
  prune: true
  wait: true
