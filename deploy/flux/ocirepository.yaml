apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: holdfast
  namespace: holdfast-system
spec:
  interval: 1h
  # For a registry of your own, change this, and add secretRef if it is private.
  url: oci://ghcr.io/holdfast-db/charts/holdfast
  ref:
    tag: 0.2.0
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
