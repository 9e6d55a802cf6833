apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: blog
  namespace: flux-system
spec:
  dependsOn:
    - name: holdfast
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./blog
  interval: 30m
  retryInterval: 1m
  timeout: 10m
  prune: true
  wait: true
  postBuild:
    substituteFrom:
      # Has the keys BUCKET_KEY_ID and BUCKET_KEY, and is not in Git.
      - kind: Secret
        name: blog-bucket
