rule_files: [rules.yaml]
tests:
  - name: a burst of connections is no alert, and a lasting one is
    interval: 1m
    input_series:
      - series: 'holdfast_server_connections{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 95 95 10 90x7 10
      - series: 'holdfast_server_connection_limit{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 100x12
    alert_rule_test:
      - {eval_time: 2m, alertname: HoldfastDatabaseConnectionsNearLimit}
      - eval_time: 9m
        alertname: HoldfastDatabaseConnectionsNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-0}
            exp_annotations:
              summary: Connections are running out on member db-0 of Database shop/db.
              description: 90% of them are in use.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabaseconnectionsnearlimit
      - {eval_time: 11m, alertname: HoldfastDatabaseConnectionsNearLimit}

  - name: a session that waits for minutes fires until it has its lock
    interval: 1m
    input_series:
      - series: 'holdfast_server_longest_lock_wait_seconds{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 0+60x5 0
    alert_rule_test:
      - {eval_time: 2m, alertname: HoldfastDatabaseLongLockWait}
      - eval_time: 5m
        alertname: HoldfastDatabaseLongLockWait
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-0}
            exp_annotations:
              summary: A session waits for a lock on member db-0 of Database shop/db.
              description: It has waited for 5m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabaselonglockwait
      - {eval_time: 6m, alertname: HoldfastDatabaseLongLockWait}

  - name: a transaction of over an hour fires until its member stops, as in a pause
    interval: 1m
    input_series:
      - series: 'holdfast_server_oldest_transaction_seconds{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0"}'
        values: 3480+60x5 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: HoldfastDatabaseLongTransaction}
      - eval_time: 5m
        alertname: HoldfastDatabaseLongTransaction
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-0}
            exp_annotations:
              summary: A transaction stays open on member db-0 of Database shop/db.
              description: It began 1h 3m 0s ago.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabaselongtransaction
      - {eval_time: 6m, alertname: HoldfastDatabaseLongTransaction}

  - name: old transaction IDs fire once for all databases and members
    interval: 1m
    input_series:
      - series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0", datname="app"}'
        values: 1200000000x17 1000
      - series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-1", datname="postgres"}'
        values: 1100000000x17 1000
    alert_rule_test:
      - {eval_time: 14m, alertname: HoldfastDatabaseTransactionIDsOld}
      - eval_time: 16m
        alertname: HoldfastDatabaseTransactionIDsOld
        exp_alerts:
          - exp_labels: {severity: critical, kind: Database, namespace: shop, name: db}
            exp_annotations:
              summary: Vacuum does not keep up in Database shop/db.
              description: Its oldest transaction ID has an age of 1.2G. Writes stop at about 2G.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabasetransactionidsold
      - {eval_time: 18m, alertname: HoldfastDatabaseTransactionIDsOld}

  - name: a slot that nobody reads fires, unless it is Holdfast's
    interval: 1m
    input_series:
      - series: 'pg_replication_slots_active{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0", slot_name="debezium"}'
        values: 0x32 1
      - series: 'pg_replication_slots_active{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0", slot_name="holdfast_1_7"}'
        values: 0x34
      - series: 'pg_replication_slots_active{job="holdfast-system/holdfast/members", kind="Database", namespace="shop", name="db", member="db-0", slot_name="archive_holdfast_shop"}'
        values: 0x34
    alert_rule_test:
      - {eval_time: 29m, alertname: HoldfastDatabaseSlotInactive}
      - eval_time: 31m
        alertname: HoldfastDatabaseSlotInactive
        exp_alerts:
          - exp_labels: {severity: warning, kind: Database, namespace: shop, name: db, member: db-0, slot_name: debezium}
            exp_annotations:
              summary: Nobody reads the replication slot debezium on member db-0 of Database shop/db.
              description: It keeps WAL on the volume, and a logical slot also holds up vacuum.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastdatabaseslotinactive
      - {eval_time: 33m, alertname: HoldfastDatabaseSlotInactive}
