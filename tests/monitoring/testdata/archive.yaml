rule_files: [rules.yaml]
tests:
  - name: the end stands still until the streamer is back
    interval: 1m
    input_series:
      - series: 'holdfast_archive_end_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 0x20 1260+60x5
      - series: 'holdfast_archive_max_lag_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 10x26
    alert_rule_test:
      - {eval_time: 8m, alertname: HoldfastArchiveLagging}
      - eval_time: 20m
        alertname: HoldfastArchiveLagging
        exp_alerts:
          - exp_labels: {severity: critical, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The log of DatabaseBackup shop/orders is not reaching the store.
              description: A disaster now would lose the commits of 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastarchivelagging
      - {eval_time: 21m, alertname: HoldfastArchiveLagging}

  - name: a long maxLag is no lag
    interval: 1m
    input_series:
      - series: 'holdfast_archive_end_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 0x30
      - series: 'holdfast_archive_max_lag_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 1800x30
    alert_rule_test:
      - {eval_time: 30m, alertname: HoldfastArchiveLagging}

  - name: a gap is open for five minutes, and is told of for an hour
    interval: 1m
    input_series:
      - series: 'holdfast_archive_last_gap_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 0+60x5 300x70
    alert_rule_test:
      - {eval_time: 9m, alertname: HoldfastArchiveGap}
      - eval_time: 20m
        alertname: HoldfastArchiveGap
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The recovery window of DatabaseBackup shop/orders has a gap.
              description: Some recent moments cannot be restored. status.recoveryWindow says which.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastarchivegap
      - {eval_time: 66m, alertname: HoldfastArchiveGap}

  - name: the server holds three quarters of its limit, until the store is back
    interval: 1m
    input_series:
      - series: 'holdfast_archive_held_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 805306368x10 1048576x5
      - series: 'holdfast_archive_held_limit_bytes{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 1073741824x16
    alert_rule_test:
      - {eval_time: 4m, alertname: HoldfastArchiveLogHeld}
      - eval_time: 10m
        alertname: HoldfastArchiveLogHeld
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The server of DatabaseBackup shop/orders will soon give up log that is not archived.
              description: It keeps 768MiB for the archive, which is over half of its limit.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastarchivelogheld
      - {eval_time: 11m, alertname: HoldfastArchiveLogHeld}

  - name: backups go on and no replay does, until one is proven; the limit of 72 hours is reached at time 0
    interval: 1m
    input_series:
      - series: 'holdfast_archive_unproven_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20 1200x5
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -3600x20 1200x5
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 90000x26
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastArchiveNotProven}
      - eval_time: 20m
        alertname: HoldfastArchiveNotProven
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The archive of DatabaseBackup shop/orders has not been proven recently.
              description: No replay has been compared with the source for 3d 0h 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastarchivenotproven
      - {eval_time: 21m, alertname: HoldfastArchiveNotProven}

  - name: a weekly schedule whose last run was proven
    interval: 1m
    input_series:
      - series: 'holdfast_archive_unproven_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -400000x30
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -400000x30
      - series: 'holdfast_backup_overdue_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 200000x30
    alert_rule_test:
      - {eval_time: 30m, alertname: HoldfastArchiveNotProven}
