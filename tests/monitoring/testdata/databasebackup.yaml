rule_files: [rules.yaml]
tests:
  - name: time alone makes a backup overdue, with none ever taken and a status that stands still
    interval: 1m
    input_series:
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 600x20 90000x5
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="b", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 600x20 90000x5
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastBackupOverdue}
      - eval_time: 20m
        alertname: HoldfastBackupOverdue
        exp_alerts:
          - exp_labels: {severity: critical, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders has no recent good backup.
              description: A backup has been overdue for 10m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupoverdue
      - {eval_time: 21m, alertname: HoldfastBackupOverdue}

  - name: suspending ends it
    interval: 1m
    input_series:
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 600x20 stale
      - series: 'holdfast_backup_suspended{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 0x20 1x10
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastBackupOverdue
        exp_alerts:
          - exp_labels: {severity: critical, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders has no recent good backup.
              description: A backup has been overdue for 10m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupoverdue
      - {eval_time: 21m, alertname: HoldfastBackupOverdue}
      - {eval_time: 30m, alertname: HoldfastBackupOverdue}

  - name: backups are only checksummed until one is restored; the limit of 72 hours is reached at time 0
    interval: 1m
    input_series:
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20 1200x5
      - series: 'holdfast_backup_last_verified_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20 1200x5
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -3600x20 1200x5
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 90000x26
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastBackupNotVerified}
      - eval_time: 20m
        alertname: HoldfastBackupNotVerified
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders has no recently verified backup.
              description: No backup has been restored and compared for 3d 0h 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupnotverified
      - {eval_time: 21m, alertname: HoldfastBackupNotVerified}

  - name: none was ever restored, until it is suspended
    interval: 1m
    input_series:
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20 stale
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -3600x25
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 90000x20 stale
      - series: 'holdfast_backup_suspended{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 0x20 1x5
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastBackupNotVerified
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders has no recently verified backup.
              description: No backup has been restored and compared for 3d 0h 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupnotverified
      - {eval_time: 21m, alertname: HoldfastBackupNotVerified}

  - name: a status that stands still
    interval: 1m
    input_series:
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20
      - series: 'holdfast_backup_last_verified_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -165600x20
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastBackupNotVerified
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders has no recently verified backup.
              description: No backup has been restored and compared for 3d 0h 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupnotverified

  - name: mode Checksum is quiet, as is a monthly schedule before and after its first backup
    interval: 1m
    input_series:
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="checksum"}'
        values: -900000x20
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="checksum"}'
        values: -3600x20
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="monthly"}'
        values: -900000x20
      - series: 'holdfast_backup_last_verified_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="monthly"}'
        values: -900000x20
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="monthly"}'
        values: -900000x20
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="monthly"}'
        values: 900000x20
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="new"}'
        values: -900000x20
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="new"}'
        values: 900000x20
    alert_rule_test:
      - {eval_time: 20m, alertname: HoldfastBackupNotVerified}

  - name: a volume is nearly full, or has no room for another backup
    interval: 1m
    input_series:
      - series: 'holdfast_backup_volume_free_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 1024x20 8192x5
      - series: 'holdfast_backup_volume_size_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 10240x26
      - series: 'holdfast_backup_volume_free_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="large"}'
        values: 4096x20 8192x5
      - series: 'holdfast_backup_volume_size_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="large"}'
        values: 10240x26
      - series: 'holdfast_backup_last_good_size_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="large"}'
        values: 5120x26
      - series: 'holdfast_backup_last_good_size_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="bucket"}'
        values: 5120x26
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastBackupVolumeFilling}
      - eval_time: 20m
        alertname: HoldfastBackupVolumeFilling
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The volume of DatabaseBackup shop/orders is filling.
              description: It has 1kiB free.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupvolumefilling
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: large}
            exp_annotations:
              summary: The volume of DatabaseBackup shop/large is filling.
              description: It has 4kiB free.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupvolumefilling
      - {eval_time: 21m, alertname: HoldfastBackupVolumeFilling}
  - name: a restore test that takes longer than the objective
    interval: 1m
    input_series:
      - series: 'holdfast_backup_restore_test_duration_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 590x4 750x19 590x5
    alert_rule_test:
      - {eval_time: 18m, alertname: HoldfastRestoreTooSlow}
      - eval_time: 22m
        alertname: HoldfastRestoreTooSlow
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: A restore of DatabaseBackup shop/orders takes too long.
              description: Its last restore test took 12m 30s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastrestoretooslow
      - {eval_time: 27m, alertname: HoldfastRestoreTooSlow}
