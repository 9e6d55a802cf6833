apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  annotations:
    holdfast.dev/promote: orders-0@7796
  creationTimestamp: "2026-12-31T07:47:51Z"
  generation: 2
  name: orders
  namespace: e2e-2sn96
spec:
  database: app
  engine: postgres
  owner: app
  parameters:
    wal_level: logical
  pooler:
    mode: Transaction
    poolSize: 20
    replicas: 2
  replicas: 3
  storage: 1Gi
  tls:
    required: true
  users:
    - access:
        - database: app
          level: ReadOnly
      name: reader
  version: "16"
status:
  binding:
    name: orders-app
  conditions:
    - lastTransitionTime: "2026-12-31T07:53:52Z"
      message: orders-1 is the primary, and 3 of 3 members are ready
      observedGeneration: 2
      reason: Serving
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:52:45Z"
      message: nothing needs attention
      observedGeneration: 2
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:53:52Z"
      message: the members are as the spec asks
      observedGeneration: 2
      reason: Settled
      status: "False"
      type: Progressing
  credentials:
    revision: 1d21675de9
  members:
    - freeBytes: 53819211776
      name: orders-0
      ready: true
      role: Replica
      totalBytes: 270552530944
      voter: true
    - freeBytes: 53954478080
      name: orders-1
      ready: true
      role: Primary
      totalBytes: 270552530944
      voter: true
    - freeBytes: 53894709248
      name: orders-2
      ready: true
      role: Replica
      totalBytes: 270552530944
      voter: true
  observedGeneration: 2
  operatorLease: holdfast-system/holdfast-operator
  phase: Healthy
  primary: orders-1
  promote:
    request: orders-0@7796
  readyReplicas: 3
  storage: 1Gi
  summary: 'Serving: orders-1 is the primary, and 3 of 3 members are ready'
  users:
    - name: reader
      revision: b01ef7a9d6
      secretName: orders-user-reader
  version: "16.14"
---
apiVersion: holdfast.dev/v1alpha1
kind: Database
metadata:
  annotations:
    holdfast.dev/promote: orders-0@7879
  creationTimestamp: "2026-12-31T07:48:26Z"
  generation: 2
  name: orders
  namespace: e2e-zpb56
spec:
  database: app
  engine: mysql
  owner: app
  replicas: 3
  storage: 1Gi
  tls:
    required: true
  users:
    - access:
        - database: app
          level: ReadOnly
      name: reader
  version: "8.4"
status:
  binding:
    name: orders-app
  conditions:
    - lastTransitionTime: "2026-12-31T07:54:59Z"
      message: orders-1 is the primary, and 3 of 3 members are ready
      observedGeneration: 2
      reason: Serving
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:53:06Z"
      message: nothing needs attention
      observedGeneration: 2
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:55:01Z"
      message: the members are as the spec asks
      observedGeneration: 2
      reason: Settled
      status: "False"
      type: Progressing
  credentials:
    revision: b2f5c6e338
  members:
    - freeBytes: 53384052736
      lagSeconds: 1
      name: orders-0
      ready: true
      role: Replica
      totalBytes: 270552530944
      voter: true
    - freeBytes: 53920923648
      name: orders-1
      ready: true
      role: Primary
      totalBytes: 270552530944
      voter: true
    - freeBytes: 53560213504
      lagSeconds: 1
      name: orders-2
      ready: true
      role: Replica
      totalBytes: 270552530944
      voter: true
  observedGeneration: 2
  operatorLease: holdfast-system/holdfast-operator
  phase: Healthy
  primary: orders-1
  promote:
    request: orders-0@7879
  readyReplicas: 3
  storage: 1Gi
  summary: 'Serving: orders-1 is the primary, and 3 of 3 members are ready'
  users:
    - name: reader
      revision: 2f98892e89
      secretName: orders-user-reader
  version: 8.4.2
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  annotations:
    holdfast.dev/backup-now: "8055"
  creationTimestamp: "2026-12-31T07:47:51Z"
  finalizers:
    - holdfast.dev/delete-data
  generation: 2
  name: shop
  namespace: e2e-2sn96
spec:
  clusterRef: orders
  destination:
    endpoint: http://s3.e2e-m9bxv:8333
    pathStyle: true
    secretName: s3
    url: s3://backups
  pointInTime:
    maxLag: 2s
    window: 1h0m0s
  retention: 7
  schedule: 17 3 29 2 *
status:
  backups:
    - bytes: 48380
      duration: 0s
      id: 20261231T075407Z-c21d8d
      onDemand: true
      rows: 26417
      state: Verified
      time: "2026-12-31T07:54:07Z"
    - bytes: 41967
      duration: 1s
      id: 20261231T075324Z-a64095
      onDemand: true
      rows: 23074
      state: Verified
      time: "2026-12-31T07:53:24Z"
    - bytes: 30199
      duration: 1s
      id: 20261231T075159Z-24fa6f
      onDemand: true
      rows: 16736
      state: Verified
      time: "2026-12-31T07:51:59Z"
    - bytes: 13038
      duration: 4s
      id: 20261231T074941Z-f3f528
      onDemand: true
      rows: 7172
      state: Verified
      time: "2026-12-31T07:49:42Z"
    - bytes: 4345
      duration: 0s
      id: 20261231T074818Z-12a4de
      onDemand: true
      rows: 1301
      state: Verified
      time: "2026-12-31T07:48:18Z"
    - bytes: 2174
      duration: 0s
      id: 20261231T074809Z-d85a87
      onDemand: true
      rows: 559
      state: Verified
      time: "2026-12-31T07:48:09Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:54:12Z"
      message: the newest good backup is from 2026-12-31T07:54:07Z
      observedGeneration: 2
      reason: Scheduled
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:53:55Z"
      message: nothing needs attention
      observedGeneration: 2
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:54:12Z"
      message: no run is under way
      observedGeneration: 2
      reason: Idle
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-31T07:54:12Z"
      message: backup 20261231T075407Z-c21d8d was restored, and its rows matched
      observedGeneration: 2
      reason: RowsMatch
      status: "True"
      type: Verified
  databaseCount: 1
  databases:
    - app
  jobs:
    - ended: true
      image: docker.io/library/postgres:16
      inputs: ce276f0617
      name: shop-check-f12e01200f
      role: check
      uid: a151d19e-c58b-41ea-b9af-e1e58235b1a3
    - ended: true
      image: docker.io/library/postgres:16
      inputs: ce276f0617
      name: shop-run-2225e42b40
      onDemand: true
      role: run
      uid: 0f0b234d-de53-483c-aef2-efcbde9e806f
  lastBackupTime: "2026-12-31T07:54:07Z"
  lastCheck:
    image: docker.io/library/postgres:16
    inputs: ce276f0617
    job: shop-check-f12e01200f
    time: "2026-12-31T07:53:54Z"
  lastHandledBackupNow: "8055"
  lastRun:
    image: docker.io/library/postgres:16
    inputs: ce276f0617
    job: shop-run-2225e42b40
    time: "2026-12-31T07:54:11Z"
  lastVerifiedTime: "2026-12-31T07:54:07Z"
  nextBackupTime: "2028-02-29T03:17:00Z"
  observedGeneration: 2
  operatorLease: holdfast-system/holdfast-operator
  recoveryWindow:
    from: "2026-12-31T07:54:07.427734Z"
    provenTo: "2026-12-31T07:54:07.509656Z"
    stretch: 20261231T075356Z-ff8d7e
    to: "2026-12-31T07:55:04.341205Z"
  repository: s3://backups/e2e-2sn96/shop
  restoreTestDuration: 366ms
  scheduledSince: "2026-12-31T07:47:54Z"
  server:
    bytes: 9190423
    flavor: postgres
    identity: "7725371751595327512"
    major: "16"
    version: "16.14"
  spared:
    - id: 20261231T074809Z-d85a87
      until: "2027-01-07T07:48:11Z"
  streamer:
    heldBytes: 31401
    heldLimitBytes: 213909504
    since: "2026-12-31T07:53:55Z"
    slot: archive_holdfast_628c5782e327e163
    stretch: 20261231T075356Z-ff8d7e
    stretchWithRun: 20261231T075356Z-ff8d7e
  summary: 'Scheduled: the newest good backup is from 2026-12-31T07:54:07Z'
  verdict:
    backupID: 20261231T075407Z-c21d8d
    message: restored, and all 26,417 rows matched the source
    reason: RowsMatch
  warnings:
    - message: the archive is not encrypted, and holds the hashes of the server's passwords
      reason: ArchiveHoldsAll
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  annotations:
    holdfast.dev/backup-now: "8054"
  creationTimestamp: "2026-12-31T07:48:26Z"
  finalizers:
    - holdfast.dev/delete-data
  generation: 2
  name: shop
  namespace: e2e-zpb56
spec:
  clusterRef: orders
  pointInTime:
    maxLag: 2s
    window: 1h0m0s
  retention: 7
  schedule: 17 3 29 2 *
status:
  backups:
    - bytes: 17779
      duration: 1s
      id: 20261231T075441Z-fb035b
      onDemand: true
      rows: 21760
      state: Verified
      time: "2026-12-31T07:54:41Z"
    - bytes: 14286
      duration: 0s
      id: 20261231T075323Z-c12c4c
      onDemand: true
      rows: 16043
      state: Verified
      time: "2026-12-31T07:53:24Z"
    - bytes: 10947
      duration: 1s
      id: 20261231T075158Z-d74c65
      onDemand: true
      rows: 10632
      state: Verified
      time: "2026-12-31T07:51:59Z"
    - bytes: 6280
      duration: 7s
      id: 20261231T074932Z-82ce76
      onDemand: true
      rows: 2782
      state: Verified
      time: "2026-12-31T07:49:38Z"
    - bytes: 4113
      duration: 0s
      id: 20261231T074852Z-928acb
      onDemand: true
      rows: 494
      state: Verified
      time: "2026-12-31T07:48:52Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:54:59Z"
      message: the newest good backup is from 2026-12-31T07:54:41Z
      observedGeneration: 2
      reason: Scheduled
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:48:26Z"
      message: nothing needs attention
      observedGeneration: 2
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:54:59Z"
      message: no run is under way
      observedGeneration: 2
      reason: Idle
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-31T07:54:59Z"
      message: backup 20261231T075441Z-fb035b was restored, and its rows matched
      observedGeneration: 2
      reason: RowsMatch
      status: "True"
      type: Verified
  databaseCount: 2
  databases:
    - app
    - app_before_20261231_074901
  jobs:
    - ended: true
      image: docker.io/library/mysql:8.4
      inputs: 2b0febc2eb
      name: shop-check-298898167d
      role: check
      uid: 98ea2e89-9a2f-4a51-ae75-c7326ce86ad4
    - ended: true
      image: docker.io/library/mysql:8.4
      inputs: 2b0febc2eb
      name: shop-run-40cf879426
      onDemand: true
      role: run
      uid: 0e2c84dd-d38b-4fa9-9932-1ae1061da6d6
  lastBackupTime: "2026-12-31T07:54:41Z"
  lastCheck:
    image: docker.io/library/mysql:8.4
    inputs: 2b0febc2eb
    job: shop-check-298898167d
    time: "2026-12-31T07:54:32Z"
  lastHandledBackupNow: "8054"
  lastRun:
    image: docker.io/library/mysql:8.4
    inputs: 2b0febc2eb
    job: shop-run-40cf879426
    time: "2026-12-31T07:54:58Z"
  lastVerifiedTime: "2026-12-31T07:54:41Z"
  nextBackupTime: "2028-02-29T03:17:00Z"
  observedGeneration: 2
  operatorLease: holdfast-system/holdfast-operator
  recoveryWindow:
    from: "2026-12-31T07:54:41.661727Z"
    provenTo: "2026-12-31T07:54:41.668834Z"
    stretch: 20261231T075435Z-b80b73
    to: "2026-12-31T07:55:05.966254Z"
  repository: volume://shop-backups/e2e-zpb56/shop
  restoreTestDuration: 530ms
  scheduledSince: "2026-12-31T07:48:26Z"
  server:
    bytes: 1638400
    flavor: mysql
    identity: 7GG2OB5GG47N3D7WCYC5ZP5J4Z
    major: "8.4"
    version: 8.4.2
  space:
    freeBytes: 53426520064
    totalBytes: 270553174016
  streamer:
    heldBytes: 558
    heldLimitBytes: 214748364
    since: "2026-12-31T07:54:33Z"
    stretch: 20261231T075435Z-b80b73
    stretchWithRun: 20261231T075435Z-b80b73
  summary: 'Scheduled: the newest good backup is from 2026-12-31T07:54:41Z'
  verdict:
    backupID: 20261231T075441Z-fb035b
    message: restored, and all 21,760 rows matched the source
    reason: RowsMatch
  warnings:
    - message: the archive is not encrypted, and holds the hashes of the server's passwords
      reason: ArchiveHoldsAll
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  creationTimestamp: "2026-12-31T07:54:21Z"
  generation: 1
  name: notes
  namespace: e2e-2sn96
spec:
  from:
    at: "2026-12-31T07:54:13.922646928Z"
    backupRef: shop
  tables:
    - public.notes
status:
  backupID: 20261231T075413.922646Z-ff8d7e
  backupTime: "2026-12-31T07:54:13Z"
  completionTime: "2026-12-31T07:54:28Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:54:29Z"
      message: the archive was replayed to 20261231T075413.922646Z-ff8d7e, and restored
      observedGeneration: 1
      reason: Restored
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:54:21Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:54:29Z"
      message: no restore is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
  databases:
    - name: app
      rows: 2
  jobs:
    - ended: true
      image: docker.io/library/postgres:16
      inputs: 8d5e1a47a9
      name: notes-restore-365d49d505
      role: restore
      uid: ba895993-dd73-40ad-bf7a-94eb52f414a6
  lastJob:
    image: docker.io/library/postgres:16
    inputs: 8d5e1a47a9
    job: notes-restore-365d49d505
    time: "2026-12-31T07:54:28Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  plan:
    flavor: postgres
    replayBytes: 601296896
    replayMajor: "16"
    toolsMajor: "16"
  repository: s3://backups/e2e-2sn96/shop
  rows: 2
  summary: 'Restored: the archive was replayed to 20261231T075413.922646Z-ff8d7e, and restored'
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  creationTimestamp: "2026-12-31T07:53:30Z"
  generation: 1
  name: undo
  namespace: e2e-2sn96
spec:
  from:
    backupID: 20261231T074818Z-12a4de
    backupRef: shop
  ifExists: Replace
  tables:
    - public.notes
status:
  alreadyRestored: true
  backupID: 20261231T074818Z-12a4de
  completionTime: "2026-12-31T07:53:31Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:53:32Z"
      message: the target shows that this restore was already done, from backup 20261231T074818Z-12a4de; nothing more was changed
      observedGeneration: 1
      reason: AlreadyRestored
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:53:30Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:53:32Z"
      message: no restore is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
  jobs:
    - ended: true
      inputs: 8d5e1a47a9
      name: undo-plan-f4c7d1f476
      role: plan
      uid: ffdfa8c0-a34a-4b87-a32c-6e420f987fee
  lastJob:
    inputs: 8d5e1a47a9
    job: undo-plan-f4c7d1f476
    time: "2026-12-31T07:53:31Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  repository: s3://backups/e2e-2sn96/shop
  summary: 'AlreadyRestored: the target shows that this restore was already done, from backup 20261231T074818Z-12a4de; nothing more was changed'
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  creationTimestamp: "2026-12-31T07:55:07Z"
  generation: 1
  name: notes
  namespace: e2e-zpb56
spec:
  from:
    at: "2026-12-31T07:55:03.486445981Z"
    backupRef: shop
  tables:
    - notes
status:
  backupID: 20261231T075503.486445Z-b80b73
  backupTime: "2026-12-31T07:55:03Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:55:08Z"
      message: restoring backup 20261231T075503.486445Z-b80b73
      observedGeneration: 1
      reason: Restoring
      status: "True"
      type: Reconciling
    - lastTransitionTime: "2026-12-31T07:55:08Z"
      message: restoring backup 20261231T075503.486445Z-b80b73
      observedGeneration: 1
      reason: Restoring
      status: Unknown
      type: Ready
    - lastTransitionTime: "2026-12-31T07:55:07Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:55:08Z"
      message: restoring backup 20261231T075503.486445Z-b80b73
      observedGeneration: 1
      reason: Restoring
      status: "True"
      type: Progressing
  jobs:
    - ended: true
      inputs: 8d5e1a47a9
      name: notes-plan-a4902a3020
      role: plan
      uid: 0a83f2fa-ce91-4898-b6a9-1c2e6ef2ec28
    - image: docker.io/library/mysql:8.4
      inputs: 8d5e1a47a9
      name: notes-restore-690f50061b
      role: restore
      uid: e1f973bd-336c-4f5a-80c4-a439b4cd7b59
  lastJob:
    inputs: 8d5e1a47a9
    job: notes-plan-a4902a3020
    time: "2026-12-31T07:55:08Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  plan:
    flavor: mysql
    replayBytes: 539057404
    replayMajor: "8.4"
    toolsMajor: "8.4"
  repository: volume://shop-backups/e2e-zpb56/shop
  summary: 'Restoring: restoring backup 20261231T075503.486445Z-b80b73'
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseRestore
metadata:
  creationTimestamp: "2026-12-31T07:53:33Z"
  generation: 1
  name: undo
  namespace: e2e-zpb56
spec:
  from:
    backupID: 20261231T074852Z-928acb
    backupRef: shop
  ifExists: Replace
  tables:
    - notes
status:
  alreadyRestored: true
  backupID: 20261231T074852Z-928acb
  completionTime: "2026-12-31T07:53:34Z"
  conditions:
    - lastTransitionTime: "2026-12-31T07:53:35Z"
      message: the target shows that this restore was already done, from backup 20261231T074852Z-928acb; nothing more was changed
      observedGeneration: 1
      reason: AlreadyRestored
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:53:33Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:53:35Z"
      message: no restore is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
  jobs:
    - ended: true
      inputs: 8d5e1a47a9
      name: undo-plan-49e5c82878
      role: plan
      uid: 13e3e1c9-f2ec-4335-9c85-abd3ec054495
  lastJob:
    inputs: 8d5e1a47a9
    job: undo-plan-49e5c82878
    time: "2026-12-31T07:53:34Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  repository: volume://shop-backups/e2e-zpb56/shop
  summary: 'AlreadyRestored: the target shows that this restore was already done, from backup 20261231T074852Z-928acb; nothing more was changed'
---
apiVersion: holdfast.dev/v1alpha1
kind: AppInstance
metadata:
  creationTimestamp: "2026-12-31T07:48:05Z"
  generation: 1
  name: web
  namespace: e2e-2sn96
spec:
  clusterRef: orders
  command:
    - sh
    - -c
    - trap exit TERM; sleep infinity & wait
  image: postgres:16
  migrate:
    backupRef: shop
    command:
      - sh
      - -c
      - "set -e; trap exit INT TERM; version=$(psql --version | sed 's/[^0-9]*\\([0-9]*\\).*/\\1/'); psql -qc \"CREATE TABLE IF NOT EXISTS migrations (version int); INSERT INTO migrations VALUES ($version)\"\n\t\tcase $version in\n\t\t16) psql -qc \"CREATE TABLE visits (version int, login text); CREATE TABLE prices AS SELECT 42 AS price\" ;;\n\t\t17) psql -qc \"ALTER TABLE visits ADD COLUMN at timestamptz DEFAULT now()\" ;;\n\t\tesac"
  pod:
    securityContext:
      runAsUser: 999
  replicas: 1
status:
  conditions:
    - lastTransitionTime: "2026-12-31T07:48:15Z"
      message: 1 of 1 pods are ready
      observedGeneration: 1
      reason: Available
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T07:48:05Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T07:48:15Z"
      message: no rollout is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
  database:
    credentialsRevision: 1d21675de9
    engine: postgres
    name: orders
  image: postgres:16
  migration:
    backupID: 20261231T074809Z-d85a87
    backupRef: shop
    id: migrate-f4e73ac9c1
    image: postgres:16
    job: web-migrate-22e10838be
    phase: Succeeded
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  readyReplicas: 1
  replicas: 1
  selector: holdfast.dev/kind=AppInstance,holdfast.dev/name=web,holdfast.dev/role=app
  summary: 'Available: 1 of 1 pods are ready'
---
apiVersion: holdfast.dev/v1alpha1
kind: BackupClass
metadata:
  annotations: {}
  creationTimestamp: "2026-12-31T08:32:54Z"
  generation: 1
  name: standard
spec:
  destination:
    endpoint: http://s3:8333
    pathStyle: true
    secretName: backups-s3
    url: s3://backups/production
  keep:
    monthly: 12
    weekly: 8
  timeZone: Europe/Berlin
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseCopy
metadata:
  annotations:
    holdfast.dev/copy-now: "1798705543"
  creationTimestamp: "2026-12-31T08:25:43Z"
  generation: 1
  name: orders-staging
  namespace: shop
spec:
  connection:
    database: orders_staging
    engine: postgres
    secretName: staging-login
  disconnect: true
  from:
    backupRef: orders
  mask:
    columns:
      - match: public.customers.email
        with: email
      - match: public.customers.name
        with: name
      - match: public.customers.born
        with: date
      - match: public.*.notes
        with: "null"
      - match: public.products.title
        with: keep
      - match: public.sessions
        with: empty
    keySecretName: orders-mask
  ownership: Target
  schedule: 0 5 * * 1
status:
  backupID: 20261231T082501Z-223f58
  backupTime: "2026-12-31T08:25:01Z"
  conditions:
    - lastTransitionTime: "2026-12-31T08:25:46Z"
      message: backup 20261231T082501Z-223f58 was copied at 2026-12-31T08:25:46Z, with 53 rows
      observedGeneration: 1
      reason: Scheduled
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T08:25:43Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T08:25:46Z"
      message: no copy is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
  databases:
    - name: orders_staging
      rows: 53
  jobs:
    - ended: true
      image: docker.io/library/postgres:16
      inputs: ec9c040ec2
      name: orders-staging-restore-773a0609bb
      role: restore
      uid: 3b9ec016-707d-451a-891c-ad9c40f02d0e
  lastCopyTime: "2026-12-31T08:25:46Z"
  lastHandledCopyNow: "1798705543"
  lastJob:
    image: docker.io/library/postgres:16
    inputs: ec9c040ec2
    job: orders-staging-restore-773a0609bb
    time: "2026-12-31T08:25:46Z"
  nextCopyTime: "2027-01-04T05:00:00Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  repository: s3://backups/shop/orders
  rows: 53
  schedule: 0 5 * * 1 UTC
  summary: 'Scheduled: backup 20261231T082501Z-223f58 was copied at 2026-12-31T08:25:46Z, with 53 rows'
---
apiVersion: holdfast.dev/v1alpha1
kind: DatabaseBackup
metadata:
  annotations: {}
  creationTimestamp: "2026-12-31T08:32:54Z"
  generation: 1
  name: invoices
  namespace: shop
spec:
  className: standard
  connection:
    engine: postgres
    secretName: orders-app
  retention: 7
  schedule: 0 2 * * *
status:
  conditions:
    - lastTransitionTime: "2026-12-31T08:32:59Z"
      message: the check passed; there is no backup yet
      observedGeneration: 1
      reason: Scheduled
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-31T08:32:54Z"
      message: nothing needs attention
      observedGeneration: 1
      reason: Healthy
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-31T08:32:54Z"
      message: no run is under way
      observedGeneration: 1
      reason: Idle
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-31T08:32:54Z"
      message: no backup is known
      observedGeneration: 1
      reason: NoBackup
      status: Unknown
      type: Verified
  databaseCount: 1
  databases:
    - orders
  jobs:
    - ended: true
      image: docker.io/library/postgres:16
      inputs: 3fd68ba82f
      name: invoices-check-cecb3d9621
      role: check
      uid: 4333d13f-e326-4b36-8246-9e7f905595e3
  lastCheck:
    image: docker.io/library/postgres:16
    inputs: 3fd68ba82f
    job: invoices-check-cecb3d9621
    time: "2026-12-31T08:32:58Z"
  nextBackupTime: "2027-01-01T01:00:00Z"
  observedGeneration: 1
  operatorLease: holdfast-system/holdfast-operator
  repository: s3://backups/production/shop/invoices
  scheduledSince: "2026-12-31T08:32:54Z"
  server:
    bytes: 7560215
    flavor: postgres
    identity: "7725381151917223954"
    major: "16"
    version: "16.14"
  settings:
    destination:
      endpoint: http://s3:8333
      pathStyle: true
      secretName: backups-s3
      url: s3://backups/production
    keep:
      monthly: 12
      weekly: 8
    timeZone: Europe/Berlin
  summary: 'Scheduled: the check passed; there is no backup yet'
