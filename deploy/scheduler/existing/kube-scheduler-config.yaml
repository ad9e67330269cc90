# For a kube-scheduler that you run yourself: pass this file as its --config, or add `extenders` to the one it has.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  # With --config, the scheduler ignores its --kubeconfig flag. This is where kubeadm keeps the file.
  kubeconfig: /etc/kubernetes/scheduler.conf
extenders:
  # A scheduler on the host network has no cluster DNS. Put the Service's address in place of its name:
  #   kubectl -n ioqos get service ioqos-extender -o jsonpath='{.spec.clusterIP}'
  - urlPrefix: http://ioqos-extender.ioqos.svc:9478
    filterVerb: filter
    prioritizeVerb: prioritize
    weight: 10
    nodeCacheCapable: true
    ignorable: true
    httpTimeout: 1s
