rule_files: [rules.yaml]
tests:
  - name: a failover is no alert, and a lost quorum is one
    interval: 1m
    input_series:
      - series: 'holdfast_database_has_primary{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db"}'
        values: 1 0 1x2 0x4 1x3
      - series: 'holdfast_database_has_primary{job="holdfast-system/holdfast", pod="b", kind="Database", namespace="shop", name="db"}'
        values: 1 0 1x2 0x4 1x3
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", type="Ready", reason="NoQuorum"}'
        values: _x5 1x4 stale
    alert_rule_test:
      - {eval_time: 1m, alertname: HoldfastDatabaseHasNoPrimary}
      - eval_time: 7m
        alertname: HoldfastDatabaseHasNoPrimary
        exp_alerts:
          - exp_labels: {severity: critical, kind: Database, namespace: shop, name: db}
            exp_annotations:
              summary: Database shop/db has no primary, and takes no writes.
              description: "The reason is NoQuorum."
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabasehasnoprimary
      - {eval_time: 10m, alertname: HoldfastDatabaseHasNoPrimary}

  - name: a member that stays down fires, and one too many while scaling down does not
    interval: 1m
    input_series:
      - series: 'holdfast_database_wanted_members{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db"}'
        values: 3x20
      - series: 'holdfast_database_ready_members{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db"}'
        values: 3 2x14 3x5
      - series: 'holdfast_database_wanted_members{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="other"}'
        values: 3x20
      - series: 'holdfast_database_ready_members{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="other"}'
        values: 4x20
    alert_rule_test:
      - {eval_time: 10m, alertname: HoldfastDatabaseMemberDown}
      - eval_time: 12m
        alertname: HoldfastDatabaseMemberDown
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db}
            exp_annotations:
              summary: Database shop/db has a member down.
              description: "Members that are not ready: 1."
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabasememberdown
      - {eval_time: 16m, alertname: HoldfastDatabaseMemberDown}

  - name: only the replica that lags is named, once
    interval: 1m
    input_series:
      - series: 'holdfast_database_member_lag_seconds{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-1"}'
        values: 0 90x8 0x3
      - series: 'holdfast_database_member_lag_seconds{job="holdfast-system/holdfast", pod="b", kind="Database", namespace="shop", name="db", member="db-1"}'
        values: 0 90x8 0x3
      - series: 'holdfast_database_member_lag_seconds{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-2"}'
        values: 60x13
    alert_rule_test:
      - {eval_time: 5m, alertname: HoldfastDatabaseReplicaLagging}
      - eval_time: 7m
        alertname: HoldfastDatabaseReplicaLagging
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-1}
            exp_annotations:
              summary: Member db-1 of Database shop/db is behind its primary.
              description: "Commits take 1m 30s to be applied there."
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabasereplicalagging
      - {eval_time: 10m, alertname: HoldfastDatabaseReplicaLagging}

  - name: a volume fills until it is grown
    interval: 1m
    input_series:
      - series: 'holdfast_database_member_volume_free_bytes{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 1048576x9 11534336x3
      - series: 'holdfast_database_member_volume_size_bytes{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 10485760x9 20971520x3
      - series: 'holdfast_database_member_volume_free_bytes{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-1"}'
        values: 5242880x13
      - series: 'holdfast_database_member_volume_size_bytes{job="holdfast-system/holdfast", pod="a", kind="Database", namespace="shop", name="db", member="db-1"}'
        values: 10485760x13
    alert_rule_test:
      - {eval_time: 4m, alertname: HoldfastDatabaseVolumeFilling}
      - eval_time: 6m
        alertname: HoldfastDatabaseVolumeFilling
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-0}
            exp_annotations:
              summary: The volume of member db-0 of Database shop/db is filling.
              description: "It has 1MiB free."
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabasevolumefilling
      - {eval_time: 10m, alertname: HoldfastDatabaseVolumeFilling}

  - name: data near the limit of autoGrow fires until that is raised
    interval: 1m
    input_series:
      - series: 'holdfast_database_member_volume_size_bytes{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 1000x12
      - series: 'holdfast_database_member_volume_free_bytes{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 400 400 200x10
      - series: 'holdfast_database_volume_limit_bytes{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db"}'
        values: 1000x9 2000x2
    alert_rule_test:
      - {eval_time: 6m, alertname: HoldfastDatabaseNearGrowthLimit}
      - eval_time: 8m
        alertname: HoldfastDatabaseNearGrowthLimit
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db}
            exp_annotations:
              summary: The data of Database shop/db is near the size up to which its volumes grow.
              description: It takes 80% of autoGrow.limit.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabaseneargrowthlimit
      - {eval_time: 11m, alertname: HoldfastDatabaseNearGrowthLimit}

  - name: a pause is no alert
    interval: 1m
    input_series:
      - series: 'holdfast_database_has_primary{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db"}'
        values: 1 1 stale
      - series: 'holdfast_database_wanted_members{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db"}'
        values: 3 3 0x20
      - series: 'holdfast_database_ready_members{job="holdfast-system/holdfast", kind="Database", namespace="shop", name="db"}'
        values: 3 3 0x20
    alert_rule_test:
      - {eval_time: 4m, alertname: HoldfastDatabaseHasNoPrimary}
      - {eval_time: 20m, alertname: HoldfastDatabaseMemberDown}
