# A system disk, and NVMe disks that databases share through local volumes.
# No capacity is given: run "ioqos calibrate" once on each data disk, and requests are then reserved.
apiVersion: ioqos/v1
rootDisk:
  default: {iops: 2000, throughput: 80Mi}
  heavy: {factor: 4}
volumes:
  classes:
    # For claims annotated disk_performance_class: oltp.
    oltp: {iops: 32000, throughput: 500Mi}
namespaces:
  # A storage daemon does IO for other pods, so its cap would be theirs.
  - {match: rook-ceph, exempt: true}
  - {match: "db-*", maxRequest: {iops: 64000, throughput: 1000Mi}}
  - {match: kube-system, exempt: true}
  # It comes last, since the first match wins.
  - {match: "*", maxRequest: {iops: 12800, throughput: 200Mi}}
