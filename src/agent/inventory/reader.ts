import { ownerOf } from '../../apply/ownership.js';
import type { ClusterView } from '../../cluster/view.js';
import type { Config } from '../../config/resolve.js';
import { containerCgroups, type PodCgroup } from '../../host/cgroups.js';
import { CONTROL_FILES, readControlValues, isWeightFile } from '../../host/control-files.js';
import { cgroupFile, type HostFs } from '../../host/fs.js';
import { hasLiveContainers } from '../../host/live-containers.js';
import { isFinished, objectKey } from '../../lib/objects.js';
import { PRIORITY_ANNOTATION } from '../../lib/sharing/priority.js';
import { BASE_WEIGHT } from '../../lib/sharing/weight.js';
import { readCalibrations } from '../../state/calibrations.js';
import type { StateFolder } from '../../state/folder.js';
import type { Journal } from '../../state/journal.js';
import { readLeases } from '../../state/leases.js';
import { isWhollyKnown, type Inventory, type ObservedPod } from '../../plan/inventory.js';
import { costOwners } from './cost-owners.js';
import { identifyPods, type Identity } from './identity.js';
import { NO_STORAGE, storageOf } from './pod-storage.js';
import { Topology } from './topology.js';

export interface InventorySources {
  fs: HostFs;
  state: StateFolder;
  journal: Journal;
  agentPodUid?: string | undefined;
  /** `namespace/name` by UID, for pods that the API server has not told of. */
  podNames?: ReadonlyMap<string, string> | undefined;
}

export interface InventoryReading {
  inventory: Inventory;
  /** What is wrong with files in the state folder. */
  damage: string[];
}

/** Joins the node's cgroups and disks with the cluster's objects. It only reads. */
export class InventoryReader {
  private topology: Topology | undefined;
  private identified: { view: ClusterView; pods: Map<string, Identity> } | undefined;

  constructor(private readonly sources: InventorySources) {}

  /** Makes the next reading trust nothing that was cached. */
  forget(): void {
    this.topology = undefined;
  }

  /** Whether the mounts, the devices and the cgroups are still those of `inventory`, and that is not too old. */
  holds(inventory: Inventory, config: Config | undefined, nowMs: number): boolean {
    const { topology } = this;
    return (
      topology?.holdsAt(nowMs) === true &&
      topology.podTrees().trees === inventory.trees &&
      topology.units(config?.protection.units ?? []).units === inventory.units
    );
  }

  read(view: ClusterView, config: Config | undefined, nowMs: number): InventoryReading {
    const { fs, state, journal } = this.sources;
    const topology = (this.topology = Topology.current(fs, nowMs, this.topology));
    const { trees, pods: podCgroups } = topology.podTrees();
    if (this.identified?.view !== view) this.identified = { view, pods: identifyPods(view) };
    const identities = this.identified.pods;

    const pods = podCgroups.map((podCgroup): ObservedPod => {
      const { uid, cgroup, qosClass } = podCgroup;
      const { pod, isStatic = false } = identities.get(uid) ?? {};
      const storage = pod && !isStatic && !isFinished(pod) ? storageOf(pod, view, topology) : NO_STORAGE;
      const mayHavePriority =
        pod &&
        config &&
        (pod.metadata.annotations?.[PRIORITY_ANNOTATION] !== undefined ||
          config.priority.byQosClass[qosClass] !== 'no-change');
      const deletedAt = pod?.metadata.deletionTimestamp;
      const isGraceOver = pod !== undefined && deletedAt !== undefined && nowMs > Date.parse(deletedAt);
      return {
        uid,
        cgroup,
        qosClass,
        pod,
        name: pod ? objectKey(pod) : this.rememberedName(podCgroup),
        isStatic,
        isAgent: uid === this.sources.agentPodUid,
        outlivesGrace: isGraceOver && hasLiveContainers(fs, cgroup, pod),
        outsideCgroup: topology.outsideCgroup(podCgroup),
        volumes: storage.volumes,
        hostPaths: storage.hostPaths,
        unknownClaims: storage.unknownClaims,
        claimsAreArriving: storage.claimsAreArriving,
        hasLostClaim: storage.hasLostClaim,
        unknownDefaults: storage.unknownDefaults,
        heldWeights: isWhollyKnown(storage) ? [] : this.ownWeights(cgroup),
        containers: mayHavePriority ? containerCgroups(fs, cgroup) : [],
      };
    });

    const { units, spared: sparedUnits } = topology.units(config?.protection.units ?? []);
    const qosText = fs.read(cgroupFile('', 'io.cost.qos'));
    const servicesWeight = /^default (\d+)/.exec(fs.read(cgroupFile('/system.slice', 'io.weight')) ?? '')?.[1];
    const stored = readCalibrations(state);
    const leased = readLeases(state, nowMs);
    const inventory: Inventory = {
      nowMs,
      nodeName: view.nodeName,
      node: view.node,
      podsKnown: view.pods !== undefined,
      defaults: view.defaults,
      cgroups: topology.cgroups,
      devices: topology.storage.devices,
      rootFolders: topology.rootFolders(config?.rootDisk.paths, runtimeOf(view)),
      trees,
      pods,
      units,
      sparedUnits,
      hasIoCost: qosText !== undefined,
      ...costOwners(fs, qosText ?? '', journal, trees),
      servicesWeight: Number(servicesWeight ?? BASE_WEIGHT),
      calibrations: stored.calibrations,
      leases: leased.leases,
    };
    return { inventory, damage: [...stored.damage, ...leased.damage] };
  }

  private ownWeights(cgroup: string): ObservedPod['heldWeights'] {
    const { fs, journal } = this.sources;
    const recorded = new Set(journal.inCgroup(cgroup).map(({ file }) => file));
    const files = CONTROL_FILES.filter((file) => isWeightFile(file) && (journal.hasKnownGap || recorded.has(file)));
    return files.flatMap((file) =>
      Object.entries(readControlValues(fs, cgroup, file)).flatMap(([device, value]) => {
        const line = { cgroup, file, device, value };
        const entry = journal.get(line);
        const mayBeOurs = entry
          ? ownerOf(line, value, entry) === 'ioqos'
          : journal.hasKnownGap && !journal.isOther(line);
        return mayBeOurs && /^\d+$/.test(value) ? [{ file, device, weight: Number(value), isUnrecorded: !entry }] : [];
      }),
    );
  }

  private rememberedName({ uid, cgroup }: PodCgroup): string | undefined {
    return this.sources.journal.inCgroup(cgroup)[0]?.podName ?? this.sources.podNames?.get(uid);
  }
}

/** A container's ID starts with its runtime's name, as in `cri-o://0a1b`. */
function runtimeOf({ pods = [] }: ClusterView): string | undefined {
  for (const { status } of pods) {
    const id = status?.containerStatuses?.[0]?.containerID;
    if (id) return id.split('://')[0];
  }
  return undefined;
}
