// The package's public interface. A name that a release exported stays here; test/release holds that.

// Quantities and Kubernetes objects
export {
  formatBytes,
  formatQuantity,
  GIB,
  KIB,
  MIB,
  NANOS_PER_UNIT,
  parseQuantity,
  quantityBytes,
  QuantityError,
  toMillis,
  toUnits,
  tryParseQuantity,
  type Nanos,
} from './quantity.js';
export { addIo, ioFraction, isZeroIo, minIo, NO_IO, scaleIo, type IoRate } from './disk/io.js';
export { capUsage, deliveredIo, type IoUsage } from './disk/usage.js';
export {
  claimNames,
  isFinished,
  objectKey,
  type Claim,
  type ClaimSpec,
  type Container,
  type ContainerStatus,
  type KubeNode,
  type KubeObject,
  type NodeSelectorRequirement,
  type ObjectMeta,
  type Pod,
  type PodSpec,
  type PodVolume,
  type QosClass,
  type ResourceList,
  type Resources,
  type StorageClass,
  type StringMap,
  type Volume,
} from './objects.js';

// Disks
export {
  BASELINE_BLOCK_BYTES,
  baselineCapacity,
  DISK_KINDS,
  EVEN_RATIO,
  offersIoToVolumes,
  REFERENCE_BLOCK_BYTES,
  type CapacitySource,
  type DiskCapacity,
  type DiskKind,
  type ReadWriteRatio,
} from './disk/capacity.js';
export {
  fitDisk,
  followRatio,
  priceIo,
  qosAtRatio,
  type CompletedIo,
  type DirectionMeasurements,
  type DiskFit,
  type DiskMeasurements,
  type IoPrice,
  type SizeCurve,
} from './disk/calibration.js';
export { DEFAULT_COST_QOS, type CostModel, type CostQos } from './disk/cost-model.js';

// From annotations to demands
export {
  readDeclaration,
  type Declaration,
  type DeclaringKind,
  type DeclaringObject,
  type DemandProblem,
  type Statement,
} from './demand/declaration.js';
export { DEMAND_KEYS, type DemandField, type LimitField } from './demand/keys.js';
export type { Demand, DemandDisk, DemandPolicy, DemandSources, FieldOrigin, VolumeSources } from './demand/model.js';
export { formatField, resolveDemand } from './demand/resolve.js';
export {
  CLAIM_KEYS,
  DEFAULT_ANNOTATION_PREFIX,
  parseClaimAnnotations,
  quoteValue,
  type AnnotationWarning,
  type ClaimDeclaration,
  type ClaimOptions,
} from './demand/claim-annotations.js';
export { DEFAULT_CLASSES, normalise, totalRequest, type IoRequest } from './demand/request.js';
export { parsePriorityClass, PRIORITY_ANNOTATION, PRIORITY_CLASSES, type PriorityClass } from './sharing/priority.js';

// Weights, shares and caps
export { BASE_WEIGHT, FULL_WEIGHT, weightOf, weightOnDisk, type WeightReference } from './sharing/weight.js';
export {
  allPodsWeight,
  kernelWeights,
  MAX_BFQ_WEIGHT,
  MAX_IO_WEIGHT,
  MAX_RESERVED_FRACTION,
  reservedWeights,
  type Contender,
  type KernelWeights,
} from './sharing/shares.js';
export {
  asksToSkip,
  emptyDirBytes,
  rootCap,
  rootCapTier,
  SKIP_ANNOTATION,
  type CapAmount,
  type RootCapFacts,
  type RootCapPolicy,
  type RootCapTier,
} from './sharing/root-cap.js';

// Diagnosis
export { findContention, isSaturated, type DiskLoad, type DiskTenant } from './diagnosis/contention.js';
export { suggestAnnotations, suggestRequest, SUGGESTION_HEADROOM, type Suggestion } from './diagnosis/suggestion.js';

// Scheduling
export {
  chooseDisks,
  DISK_ALGORITHMS,
  penalise,
  withVolume,
  type ChoiceOptions,
  type DiskAlgorithm,
  type DiskChoice,
  type LoadedDisk,
  type VolumeNeed,
} from './scheduling/choose-disks.js';
export {
  compareNames,
  diskAnnotations,
  DISKS_ANNOTATION,
  DISKS_BEHIND_ANNOTATION,
  DISKS_FORMAT_VERSION,
  ioOpenToVolumes,
  ioTotalAnnotation,
  parseDisksAnnotation,
  parseDisksBehind,
  parseIoTotalAnnotation,
  parseNodeAnnotations,
  parseSpaceAnnotation,
  SPACE_ANNOTATION,
  spaceAnnotation,
  type NodeDisk,
  type NodePublication,
  type PublishedDisk,
} from './scheduling/node-annotations.js';
export {
  rankByRootScore,
  rankByVolumeScore,
  TOP_POINTS,
  type Ranking,
  type VolumeCandidate,
} from './scheduling/ranking.js';
export { rootScore, volumeScore, type Supply, type VolumeScore, type VolumeSupplies } from './scheduling/scores.js';
export { groupSpace, hasSpaceFor, spaceSupply, type GroupSpace, type SpaceNeed } from './scheduling/space.js';

// The kubelet's rules
export {
  admitPod,
  applyApiDefaults,
  requestsAboveLimits,
  type AdmissionContext,
  type AdmittedPod,
  type LimitRange,
  type LimitRangeItem,
  type PodPriorityClass,
  type RuntimeClass,
} from './kubelet/admission.js';
export {
  impliedMemoryThreshold,
  nodeAllocatable,
  nodeAmounts,
  type AllocatableBreakdown,
  type NodeAmounts,
} from './kubelet/allocatable.js';
export { countCpuList } from './kubelet/cpu-list.js';
export {
  EVICTION_ORDERS,
  evictionProfile,
  exceedsRequest,
  rankPods,
  type EvictionOrder,
  type EvictionProfile,
  type RankedPod,
} from './kubelet/eviction-order.js';
export { parseGoDuration } from './kubelet/go-duration.js';
export {
  DEFAULT_EVICTION_HARD,
  KUBELET_CONFIG_KEYS,
  KubeletConfigError,
  kubeletSettings,
  type KubeletConfiguration,
  type KubeletSettings,
  type Reservation,
} from './kubelet/kubelet-settings.js';
export {
  BEST_EFFORT_OOM_SCORE_ADJ,
  GUARANTEED_OOM_SCORE_ADJ,
  oomScores,
  type ContainerOomScore,
} from './kubelet/oom-score.js';
export {
  CRITICAL_PRIORITY,
  evictionExemption,
  mirroredUid,
  NODE_CRITICAL_CLASS,
  NODE_CRITICAL_PRIORITY,
  podPriority,
  SYSTEM_PRIORITIES,
} from './kubelet/pod-priority.js';
export { computeQos, explainQos, QOS_CLASSES, qosClassOf, type QosVerdict } from './kubelet/qos-class.js';
export {
  carriesLimit,
  cpuWeightOf,
  podsCgroupLimits,
  reservedCgroupLimits,
  reservedCgroupPath,
  type CgroupLimits,
  type LimitFile,
} from './kubelet/reserved-cgroups.js';
export {
  COMPUTE_RESOURCES,
  containersRequest,
  evictionRequest,
  podContainers,
  resourceAmount,
  type ContainerRole,
  type PodContainer,
} from './kubelet/resources.js';
export {
  EVICTION_SIGNALS,
  isEvictionSignal,
  signalCondition,
  signalUnit,
  workingSetBytes,
  type EvictionSignal,
  type PressureCondition,
  type SignalObservation,
  type SignalObservations,
  type SignalUnit,
} from './kubelet/signals.js';
export {
  FILESYSTEM_LAYOUTS,
  filesystemLayout,
  observeSignals,
  usageFromSummary,
  type FilesystemLayout,
  type FsStats,
  type MemoryStats,
  type PodStats,
  type StatsSummary,
} from './kubelet/stats-summary.js';
export {
  evaluateThresholds,
  evictionGraceSeconds,
  reclaimTarget,
  thresholdAmount,
  thresholdHeadroom,
  type EvictionThreshold,
  type ThresholdState,
  type ThresholdValue,
} from './kubelet/thresholds.js';
