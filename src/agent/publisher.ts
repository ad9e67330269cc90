import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { apiPath, type ApiClient } from '../cluster/client.js';
import { DISKS_KEY } from '../cluster/trim.js';
import { messageOf } from '../base/errors.js';
import type { Problem } from '../base/findings.js';
import type { KubeNode } from '../lib/objects.js';
import {
  diskAnnotations,
  ioTotalAnnotation,
  parseNodeAnnotations,
  type NodeDisk,
} from '../lib/scheduling/node-annotations.js';
import { readState, writeState, type StateFolder } from '../state/folder.js';
import type { NodeStatus } from '../status/node-status.js';
import { CapacityDamper } from './capacity-damper.js';

const FILE = 'node-annotations.json';
/** The same patch is not sent again for this long: the watch may lag, the server may refuse it, or another tool may keep undoing it. */
const REPEAT_MS = 30_000;

/** Null stands for no annotation. */
export type Annotations = Record<string, string | null>;

const schema = z.object({ nodeUid: z.string(), before: z.record(z.string(), z.nullable(z.string())) });
type Claimed = z.infer<typeof schema>;

/** What to publish in order to undo. The prefix counts only when the record of the published keys is lost. */
export function noAnnotations(annotationPrefix: string): Annotations {
  return { [DISKS_KEY]: null, [ioTotalAnnotation(annotationPrefix)]: null };
}

/** The annotations that a report calls for; undefined when they are to stay as they are. */
export function wantedAnnotations(
  { config, plan, snapshot, ownedLines, findings }: NodeStatus,
  damper: CapacityDamper = new CapacityDamper(),
): Annotations | undefined {
  if (config?.mode === 'off') {
    // They go last, so a node without them is known to be clean.
    const undone = ownedLines === 0 && !findings.some(({ code }) => code === 'not-clean');
    return undone ? noAnnotations(config.volumes.annotationPrefix) : undefined;
  }
  if (config?.mode !== 'enforce' || snapshot.cgroups !== 'ok' || snapshot.trees.length === 0) return undefined;
  const disks = plan.disks.filter(({ device }) =>
    snapshot.devices.some(({ number, isDisk }) => isDisk && number === device),
  );
  const { annotationPrefix } = config.volumes;
  const { node } = snapshot;
  // Without the Node nothing is published, and what it has must not be forgotten.
  const published = (): NodeDisk[] => parseNodeAnnotations(node?.metadata.annotations, annotationPrefix).disks ?? [];
  const damped = node ? damper.damp(disks, published) : disks;
  return diskAnnotations(damped, { annotationPrefix, reserve: config.rootDisk.reserve });
}

export function lostRecordProblem(damage: string): Problem {
  return {
    code: 'annotations-record-lost',
    cause: `${damage}, so a Node annotation that another tool had set before ioqos cannot be given back`,
    remedy: `look for that tool's value in ${FILE}.damaged beside it, and set it again after undoing ioqos`,
  };
}

/** Keeps the agent's annotations on its Node, and gives back any that another tool had set. */
export class Publisher {
  readonly damper = new CapacityDamper();
  error: string | undefined;
  /** What was wrong with the record of what the keys held before. Another tool's value may be lost with it. */
  damage: string | undefined;
  private isSetAside = false;
  private claimed: Claimed | undefined;
  private sent: { patch: string; atMs: number } | undefined;

  constructor(
    private readonly client: ApiClient,
    private readonly state: StateFolder,
  ) {}

  /** The merge patch that `publish` would send; empty when the Node is as it should be. */
  changes(node: KubeNode, wanted: Annotations): Annotations {
    const current = node.metadata.annotations ?? {};
    const target = {
      ...this.before(node, wanted),
      ...Object.fromEntries(Object.entries(wanted).filter(([, value]) => value !== null)),
    };
    return Object.fromEntries(Object.entries(target).filter(([key, value]) => (current[key] ?? null) !== value));
  }

  /** Patches the Node only when it differs. */
  async publish(node: KubeNode, wanted: Annotations): Promise<void> {
    const { name = '', uid: nodeUid = '' } = node.metadata;
    const annotations = this.changes(node, wanted);
    const patch = JSON.stringify(annotations);
    const before = this.before(node, wanted);
    try {
      if (patch === '{}') {
        this.error = undefined;
        // Only now is it certain that the keys which are no longer wanted were given back.
        this.remember({
          nodeUid,
          before: Object.fromEntries(Object.entries(before).filter(([key]) => typeof wanted[key] === 'string')),
        });
      } else if (this.sent?.patch !== patch || performance.now() - this.sent.atMs >= REPEAT_MS) {
        this.sent = { patch, atMs: performance.now() };
        this.remember({ nodeUid, before });
        await this.client.call('PATCH', apiPath`/api/v1/nodes/${name}`, { body: { metadata: { annotations } } });
        this.error = undefined;
      }
    } catch (error) {
      this.error = messageOf(error);
    }
  }

  /** Each key that is or is about to be ours, with what it held before. Keys under other prefixes are never touched. */
  private before({ metadata: { uid = '', annotations: current = {} } }: KubeNode, wanted: Annotations): Annotations {
    this.claimed ??= this.readRecord() ?? { nodeUid: uid, before: {} };
    const recorded = this.claimed.nodeUid === uid ? this.claimed.before : {};
    // `ioqos/disks` without a record means that the record is lost, and that the keys which go with it are ours.
    const lost = DISKS_KEY in current && !(DISKS_KEY in recorded);
    const taken = Object.keys(wanted).filter((key) => lost || wanted[key] !== null);
    return { ...Object.fromEntries(taken.map((key) => [key, lost ? null : (current[key] ?? null)])), ...recorded };
  }

  private readRecord(): Claimed | undefined {
    const { value, damage } = readState(this.state, FILE, schema);
    this.damage = damage;
    return value;
  }

  private remember(claimed: Claimed): void {
    if (isDeepStrictEqual(claimed, this.claimed)) return;
    const values = Object.values(claimed.before);
    const holdsAnothersValue = values.some((value) => value !== null);
    try {
      if (this.damage !== undefined && !this.isSetAside) this.state.setAside(FILE);
      this.isSetAside = true;
      if (values.length === 0) this.state.remove(FILE);
      else writeState(this.state, FILE, claimed, { durable: holdsAnothersValue });
    } catch (error) {
      if (holdsAnothersValue)
        throw new Error(`another tool's value cannot be saved for undoing (${messageOf(error)})`, { cause: error });
    }
    this.claimed = claimed;
  }
}
