# Prometheus alert rules. Check them with: promtool check rules deploy/alerts.yml
groups:
  - name: mileage
    rules:
      - alert: MileageLagGrowing
        expr: >
          sum(max by (topic) (mileage_bridge_lag_records)) > 100000
          and sum(max by (topic) (deriv(mileage_bridge_lag_records[10m]))) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Points reach Kafka faster than they are stored. Add workers, or see `mileage status`.
      - alert: MileageRowsStale
        expr: mileage_bridge_oldest_uncommitted_seconds > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A batch has not been stored for minutes. The bridge's /readyz says why.
      - alert: MileageWritesFailing
        expr: sum by (topic) (rate(vehicle_stat_writes_total{status="error"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Writes of points from {{ $labels.topic }} keep failing. Nothing is discarded meanwhile.
      - alert: MileageNoBridge
        expr: absent(mileage_bridge_ready) or max(mileage_bridge_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No bridge is ready.
      - alert: MileageDeadLetters
        # Here and below, the part with `unless` catches what a new bridge counted before its first scrape.
        expr: >
          sum by (reason) (increase(mileage_dead_letters_total[1h])) > 100
          or sum by (reason) (mileage_dead_letters_total unless mileage_dead_letters_total offset 1h) > 100
        labels: {severity: warning}
        annotations:
          summary: Records are being set aside as {{ $labels.reason }}. See `mileage dead-letters`.
      - alert: MileageRecordsLostUnread
        expr: >
          sum by (topic, cause) (increase(mileage_bridge_lost_records_total[1h])) > 0
          or sum by (topic, cause) (mileage_bridge_lost_records_total unless mileage_bridge_lost_records_total offset 1h) > 0
        labels: {severity: critical}
        annotations:
          summary: Records of {{ $labels.topic }} were {{ $labels.cause }} before they were read. Import that period from elsewhere.
      - alert: MileageOrderAtRisk
        expr: >
          sum by (topic) (increase(mileage_bridge_repartitions_total{order="at_risk"}[1h])) > 0
          or sum by (topic) (mileage_bridge_repartitions_total{order="at_risk"} unless mileage_bridge_repartitions_total offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: Partitions were added to {{ $labels.topic }} in a way that may reorder points. See out_of_order_points in the JT808 table.
      - alert: MileageGatewayPublishFailing
        expr: sum(rate(vehicle_gateway_publish_total{status="error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Kafka refuses the gateway's records, so terminals are not being acknowledged.
      - alert: MileageMqttMessagesLost
        expr: >
          increase(vehicle_gateway_mqtt_dropped[6h]) > 0
          or increase(vehicle_gateway_mqtt_sessions_lost_total[6h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The MQTT broker has lost messages. Raise its queue limit, and turn on its persistence.
      - alert: MileageSinkNotReady
        expr: max by (sink) (mileage_sink_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: mileage {{ $labels.sink }} cannot read or write. Its /readyz says why, and nothing is discarded meanwhile.
      - alert: MileageSinkLagGrowing
        expr: max by (sink) (mileage_sink_lag) > 10000 and max by (sink) (deriv(mileage_sink_lag[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: mileage {{ $labels.sink }} is falling behind.
      - alert: MileageSinkRefusals
        expr: >
          increase(vehicle_bridge_kafka_writes_total{status="refused"}[1h]) > 0
          or increase(vehicle_history_writes_total{status="refused"}[1h]) > 0
          or increase(vehicle_index_writes_total{status="refused"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Records of {{ $labels.topic }} are being set aside. See `mileage dead-letters`.
      - alert: MileageNatsAway
        expr: vehicle_gateway_falling_back == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway writes straight to Kafka, since NATS is away.
      - alert: MileageChangesNotPublished
        expr: min_over_time(mileage_changes_unpublished[15m]) > 1000
        labels: {severity: warning}
        annotations:
          summary: Changes wait in the database. Check Kafka, and that `mileage beat` runs.
      - alert: MileageJobsBehind
        expr: min_over_time(mileage_jobs_behind[15m]) > 100
        labels: {severity: warning}
        annotations:
          summary: Jobs' arrivals are out of date. Add workers, and check that `mileage beat` runs.
