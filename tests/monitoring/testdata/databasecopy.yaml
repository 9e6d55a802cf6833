rule_files: [rules.yaml]
tests:
  - name: a failed copy warns once, and pages nobody
    interval: 1m
    input_series:
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseCopy", namespace="shop", name="staging", type="Ready", status="False"}'
        values: 1x20 0x10
      - series: 'holdfast_resource_condition{job="holdfast-system/holdfast", pod="a", kind="DatabaseCopy", namespace="shop", name="staging", type="Ready", status="True"}'
        values: 0x20 1x10
      - series: 'holdfast_resource_condition_info{job="holdfast-system/holdfast", pod="a", kind="DatabaseCopy", namespace="shop", name="staging", type="Ready", reason="NotMasked"}'
        values: 1x20 stale
      - series: 'holdfast_copy_due_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseCopy", namespace="shop", name="staging"}'
        values: -100000x20 600000x10
    alert_rule_test:
      - eval_time: 16m
        alertname: HoldfastCopyFailed
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseCopy, namespace: shop, name: staging}
            exp_annotations:
              summary: DatabaseCopy shop/staging has failed.
              description: The reason is NotMasked.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastcopyfailed
      - {eval_time: 16m, alertname: HoldfastCopyOverdue}
      - {eval_time: 16m, alertname: HoldfastNotReady}
      - {eval_time: 25m, alertname: HoldfastCopyFailed}
  - name: a copy that waits for a day is overdue
    interval: 1m
    input_series:
      - series: 'holdfast_copy_due_timestamp_seconds{job="holdfast-system/holdfast", pod="a", kind="DatabaseCopy", namespace="shop", name="staging"}'
        values: -86100x29 600000x5
    alert_rule_test:
      - {eval_time: 18m, alertname: HoldfastCopyOverdue}
      - eval_time: 25m
        alertname: HoldfastCopyOverdue
        exp_alerts:
          - exp_labels: {severity: warning, kind: DatabaseCopy, namespace: shop, name: staging}
            exp_annotations:
              summary: DatabaseCopy shop/staging is overdue.
              description: A copy has been due for 1d 0h 20m 0s.
              runbook_url: https://github.com/holdfast-db/holdfast/blob/main/docs/runbooks.md#holdfastcopyoverdue
      - {eval_time: 32m, alertname: HoldfastCopyOverdue}
