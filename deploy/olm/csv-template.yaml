# The hand-written part of the ClusterServiceVersion. deploy/generate adds the rest from the chart.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Basic Install
    categories: Database
    operatorframework.io/suggested-namespace: holdfast-system
spec:
  displayName: Holdfast
  description: |
    Holdfast backs up databases on a schedule, and verifies each backup by restoring it into a
    scratch server and comparing the rows. It archives the log for point-in-time recovery, and
    makes masked copies for staging. It can also run PostgreSQL and MySQL, replicated and with
    automatic failover.
  maturity: alpha
  provider:
    name: Holdfast
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: MultiNamespace, supported: false}
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
  install:
    strategy: deployment
