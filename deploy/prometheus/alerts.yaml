groups:
  - name: fleetloc
    rules:
      - alert: FleetlocRobotsLost
        expr: sum(fleetloc_sessions{state="lost"}) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} robots are lost. `fleetloc session list` names them."

      - alert: FleetlocRobotsWithoutFix
        expr: sum(fleetloc_sessions{state=~"searching|ambiguous|odometry_only"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} robots have no pose to drive on."

      - alert: FleetlocSlowUpdates
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le) (rate(fleetloc_update_seconds_bucket{searched="false"}[2m]))) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One update in a hundred takes over 20 ms on {{ $labels.instance }}."

      - alert: FleetlocStoreFailing
        expr: increase(fleetloc_checkpoint_failures_total[1m]) > 0 or fleetloc_store_reachable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store, so resets fail."

      - alert: FleetlocNearLimit
        expr: fleetloc_quota_used / fleetloc_quota_limit > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its limit of {{ $labels.quota }}."

      - alert: FleetlocDown
        expr: up{job="fleetloc"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
