import { namespacePolicy, resolveConfig, type Config, type NamespacePolicy } from '../config/resolve.js';
import type { ConfigFile } from '../config/schema.js';
import type { DemandSources } from '../lib/demand/model.js';
import type { Pod, StringMap } from '../lib/objects.js';
import type { IoRequest } from '../lib/demand/request.js';
import { rootCapTier } from '../lib/sharing/root-cap.js';
import { SourceReader } from '../volumes/sources.js';
import type { LocalVolume } from './local-volume.js';

export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
export const NAME_LABEL = 'app.kubernetes.io/name';
export const COMPONENT_LABEL = 'app.kubernetes.io/component';
/** Requests name namespaces freely, so their cache needs a bound. */
const MAX_POLICIES = 20_000;

/** What one pod, or a claim without a pod, asks of one disk. It holds for any node of one pool. */
export interface Ask {
  namespace: string;
  /** Undefined for volumes whose disks are not known, which are taken to share one. */
  diskName: string | undefined;
  sources: DemandSources;
  /** Kept unless a percentage makes it differ from node to node. */
  fixed?: { request: IoRequest | undefined };
}

/** The config of one node pool. Its answers are kept, since every node of the pool asks the same questions. */
export class Pool {
  readonly sources: SourceReader;
  /** What each volume asks for where its pod makes no difference. */
  readonly asks = new WeakMap<LocalVolume, Ask[]>();
  private readonly policies = new Map<string, NamespacePolicy>();
  private readonly heavyPods = new WeakMap<Pod, boolean>();

  constructor(readonly config: Config) {
    this.sources = new SourceReader(config.volumes);
  }

  policy(namespace: string): NamespacePolicy {
    let policy = this.policies.get(namespace);
    if (!policy) {
      if (this.policies.size >= MAX_POLICIES) this.policies.clear();
      this.policies.set(namespace, (policy = namespacePolicy(this.config, namespace)));
    }
    return policy;
  }

  /** An uncapped pod counts as heavy. Its own word is taken for being static or the agent, since that gains it nothing. */
  isHeavy(pod: Pod): boolean {
    let heavy = this.heavyPods.get(pod);
    if (heavy === undefined) {
      const { namespace = '', labels, annotations } = pod.metadata;
      const isAgent = labels?.[NAME_LABEL] === 'ioqos' && labels[COMPONENT_LABEL] === 'agent';
      const { tier } = rootCapTier(pod, this.policy(namespace), {
        isAgent,
        isStatic: annotations?.[MIRROR_ANNOTATION] !== undefined,
      });
      this.heavyPods.set(pod, (heavy = tier !== 'default'));
    }
    return heavy;
  }
}

/** The pools of one config file. */
export class Pools {
  readonly localProvisioners: string[];
  private readonly byIndex = new Map<number | undefined, Pool>();

  constructor(private readonly file: ConfigFile) {
    this.localProvisioners = resolveConfig(file).scheduler.localProvisioners;
  }

  of(nodeLabels: StringMap | undefined): Pool {
    const config = resolveConfig(this.file, nodeLabels);
    let pool = this.byIndex.get(config.nodePool);
    if (!pool) this.byIndex.set(config.nodePool, (pool = new Pool(config)));
    return pool;
  }
}
