#!/bin/sh
# Prints alerts.yaml as a PrometheusRule for the Prometheus Operator: sh prometheus-rule.sh | kubectl apply -f -
set -eu
cat <<HEADER
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ioqos
  namespace: ioqos
  labels: {app.kubernetes.io/name: ioqos}
spec:
HEADER
sed 's/^./  &/' "$(dirname "$0")/alerts.yaml"
