# For `promtool test rules`; .ci/checks/deploy runs it.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'fleetloc_sessions{state="lost",instance="a"}', values: "0 1 0 2x40"}
      - {series: 'fleetloc_sessions{state="lost",instance="b"}', values: "0 0 0 1x40"}
      - {series: 'fleetloc_update_seconds_bucket{searched="false",instance="a",le="0.02"}', values: "0+95x40"}
      - {series: 'fleetloc_update_seconds_bucket{searched="false",instance="a",le="0.05"}', values: "0+100x40"}
      - {series: 'fleetloc_update_seconds_bucket{searched="false",instance="a",le="+Inf"}', values: "0+100x40"}
      - {series: 'fleetloc_update_seconds_bucket{searched="false",instance="b",le="0.02"}', values: "0+100x40"}
      - {series: 'fleetloc_update_seconds_bucket{searched="false",instance="b",le="+Inf"}', values: "0+100x40"}
    alert_rule_test:
      - {eval_time: 1m, alertname: FleetlocRobotsLost, exp_alerts: []}
      - eval_time: 2m
        alertname: FleetlocRobotsLost
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "3 robots are lost. `fleetloc session list` names them."}
      - eval_time: 8m
        alertname: FleetlocSlowUpdates
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: One update in a hundred takes over 20 ms on a.}
