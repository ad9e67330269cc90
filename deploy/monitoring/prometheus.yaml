# For a Prometheus without the operator. It needs the right to list and watch pods in the ioqos namespace.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: ioqos-agent
    scrape_interval: 30s
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [ioqos]}
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component, __meta_kubernetes_pod_container_port_name]
        regex: agent;metrics
      - {target_label: node, source_labels: [__meta_kubernetes_pod_node_name]}
      - {target_label: instance, source_labels: [__meta_kubernetes_pod_node_name]}
