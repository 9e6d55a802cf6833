rule_files: [rules.yaml]
tests:
  - name: days of incomplete backups raise one alert, until their objects are ignored
    interval: 1m
    input_series:
      - series: 'holdfast_backup_incomplete{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 1x20 0x5
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", status="True"}'
        values: 1x20 0x5
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", reason="Incomplete"}'
        values: 1x20 stale
      - series: 'holdfast_backup_unverified_since_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -259200x20 1200x5
      - series: 'holdfast_backup_last_good_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: -3600x20 1200x5
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastBackupIncomplete}
      - eval_time: 20m
        alertname: HoldfastBackupIncomplete
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: The newest backup of DatabaseBackup shop/orders is incomplete.
              description: Every row matched, but some objects cannot be restored. The condition Degraded names them.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupincomplete
      - {eval_time: 20m, alertname: HoldfastDegraded}
      - {eval_time: 20m, alertname: HoldfastBackupNotVerified}
      - {eval_time: 21m, alertname: HoldfastBackupIncomplete}

  - name: only a warning that needs a person raises an alert, and only one
    interval: 1m
    input_series:
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", reason="NotBackedUp", needs_attention="true"}'
        values: 1x20 stale
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", reason="ScratchDiffers", needs_attention="false"}'
        values: 1x30
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", status="True"}'
        values: 1x20 0x10
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", reason="NotBackedUp"}'
        values: 1x20 stale
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastBackupWarning}
      - eval_time: 20m
        alertname: HoldfastBackupWarning
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders, reason: NotBackedUp}
            exp_annotations:
              summary: DatabaseBackup shop/orders has a warning that needs a person.
              description: The reason is NotBackedUp.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastbackupwarning
      - {eval_time: 20m, alertname: HoldfastDegraded}
      - {eval_time: 27m, alertname: HoldfastBackupWarning}

  - name: the warnings that fired HoldfastDegraded in 0.1.0 still fire it, and nothing else
    interval: 1m
    input_series:
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="a", reason="Shrunk", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="a", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="a", type="Degraded", reason="Shrunk"}'
        values: 1x20
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="b", reason="PruneFailed", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="b", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="b", type="Degraded", reason="PruneFailed"}'
        values: 1x20
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="c", reason="SharedRepository", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="c", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="c", type="Degraded", reason="SharedRepository"}'
        values: 1x20
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="d", reason="UnreadableBackup", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="d", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="d", type="Degraded", reason="UnreadableBackup"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: a}
            exp_annotations:
              summary: DatabaseBackup shop/a is Degraded.
              description: The reason is Shrunk.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: b}
            exp_annotations:
              summary: DatabaseBackup shop/b is Degraded.
              description: The reason is PruneFailed.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: c}
            exp_annotations:
              summary: DatabaseBackup shop/c is Degraded.
              description: The reason is SharedRepository.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: d}
            exp_annotations:
              summary: DatabaseBackup shop/d is Degraded.
              description: The reason is UnreadableBackup.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded
      - {eval_time: 20m, alertname: HoldfastBackupWarning}

  - name: a newer warning does not hide one of those
    interval: 1m
    input_series:
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", reason="Shrunk", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", reason="NotBackedUp", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", reason="NotBackedUp"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders is Degraded.
              description: The reason is NotBackedUp.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded

  - name: neither an incomplete backup nor a warning hides a run that failed
    interval: 1m
    input_series:
      - series: 'holdfast_backup_incomplete{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders"}'
        values: 1x20
      - series: 'holdfast_backup_warnings{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", reason="NotBackedUp", needs_attention="true"}'
        values: 1x20
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseBackup", namespace="shop", name="orders", type="Degraded", reason="StoreFailed"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseBackup, namespace: shop, name: orders}
            exp_annotations:
              summary: DatabaseBackup shop/orders is Degraded.
              description: The reason is StoreFailed.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded

  - name: an incomplete bootstrap has no alert of its own
    interval: 1m
    input_series:
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", type="Degraded", status="True"}'
        values: 1x20
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", type="Degraded", reason="Incomplete"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: HoldfastDegraded
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db}
            exp_annotations:
              summary: Database shop/db is Degraded.
              description: The reason is Incomplete.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdegraded
