# Network block storage, whose ceilings are the ones that you pay for. The figures here are for a volume of 3000 IOPS and 125 MiB/s.
apiVersion: ioqos/v1
rootDisk:
  # A share, so that it follows each pool's capacity below. The cap holds for reads and for writes, and the disk's ceiling for both together.
  default: 15%
  # The default factor of 10 would let one heavy pod fill a disk this small.
  heavy: {factor: 3}
disks:
  - match: {name: "*"}
    kind: virtual
    capacity: {iops: 3000, throughput: 125Mi}
nodes:
  # A pool with faster volumes. A list here replaces the one above.
  - matchLabels: {example.com/disk: fast}
    disks:
      - match: {name: "*"}
        kind: virtual
        capacity: {iops: 12000, throughput: 500Mi}
