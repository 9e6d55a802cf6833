apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: holdfast
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  project: default
  source:
    # For a registry of your own, change this. With chart set, Argo CD wants no oci:// here.
    repoURL: ghcr.io/holdfast-db/charts
    chart: holdfast
    targetRevision: 0.2.0
    helm:
      releaseName: holdfast
      valuesObject:
        image:
          repository: ghcr.io/holdfast-db/holdfast
  destination:
    server: https://kubernetes.default.svc
    namespace: holdfast-system
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
      # Client-side apply keeps a copy of each object in an annotation, which a CRD can outgrow.
      - ServerSideApply=true
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
