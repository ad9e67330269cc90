# Build pods unpack and compile on the root disk, beside services that must stay responsive.
apiVersion: ioqos/v1
# Other nodes only report who would be held back, in ioqos_pod_above_cap_seconds_total.
mode: observe
namespaces:
  # Release builds may opt out with the annotation ioqos/skip: "true".
  - match: ci-release
    allowSkip: true
    rootDisk: &builds
      default: 20%
      # A build that declares over 20Gi of emptyDir gets twice that.
      heavy: {emptyDirOver: 20Gi, factor: 2}
  - match: "ci-*"
    rootDisk: *builds
nodes:
  - matchLabels: {example.com/pool: ci}
    mode: enforce
