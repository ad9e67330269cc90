import * as z from 'zod/mini';
import { apiPath, type ApiClient } from '../cluster/client.js';
import { DISKS_KEY, isAgentAnnotation } from '../cluster/trim.js';
import { messageOf } from '../input/errors.js';
import type { KubeNode, StringMap } from '../lib/objects.js';
import { diskAnnotations } from '../lib/scheduling/node-annotations.js';
import { readState, writeState, type StateFolder } from '../state/folder.js';
import type { Report } from './model.js';

const FILE = 'node-annotations.json';
/** The same patch is not sent again for this long: the watch may lag, or the server may have refused it. */
const REPEAT_MS = 30_000;

const schema = z.object({ before: z.record(z.string(), z.string()) });

/** The annotations that a report calls for; undefined when they are to stay as they are. */
export function wantedAnnotations({ config, plan, snapshot, ownedLines }: Report): StringMap | undefined {
  // They go last, so a node without them is known to be clean.
  if (config?.mode === 'off') return ownedLines === 0 ? {} : undefined;
  if (config?.mode !== 'enforce' || snapshot.cgroups !== 'ok' || snapshot.trees.length === 0) return undefined;
  const disks = plan.disks.filter(({ device }) => snapshot.devices.some(({ number, isDisk }) => isDisk && number === device));
  return diskAnnotations(
    disks.map(({ name, kind, sizeBytes, capacity, source, readWriteRatio, root }) => ({ name, kind, sizeBytes, capacity, source, readWriteRatio, root })),
    { annotationPrefix: config.volumes.annotationPrefix, reserve: config.rootDisk.reserve },
  );
}

/** Keeps the agent's annotations on its Node, and gives back any that another tool had set. */
export class Publisher {
  error: string | undefined;
  private sent: { patch: string; atMs: number } | undefined;

  constructor(
    private readonly client: ApiClient,
    private readonly state: StateFolder,
  ) {}

  /** Patches the Node only when it differs. */
  async publish(node: KubeNode, wanted: StringMap): Promise<void> {
    const { name = '', annotations: current = {} } = node.metadata;
    const published = DISKS_KEY in current;
    const keys = Object.keys(wanted);
    const stale = published ? Object.keys(current).filter((key) => isAgentAnnotation(key) && !(key in wanted)) : [];
    if (keys.every((key) => current[key] === wanted[key]) && stale.length === 0) {
      this.sent = this.error = undefined;
      return;
    }
    try {
      // Until `ioqos/disks` is there, anything under the shared key is another tool's.
      const before = published ? (readState(this.state, FILE, schema).value?.before ?? {}) : current;
      const changes = { ...Object.fromEntries(stale.map((key) => [key, before[key] ?? null])), ...wanted };
      const annotations = Object.fromEntries(Object.entries(changes).filter(([key, value]) => current[key] !== value));
      const patch = JSON.stringify(annotations);
      if (patch === '{}' || (this.sent?.patch === patch && Date.now() - this.sent.atMs < REPEAT_MS)) return;
      this.sent = { patch, atMs: Date.now() };
      if (!published) this.remember(before);
      await this.client.call('PATCH', apiPath`/api/v1/nodes/${name}`, { body: { metadata: { annotations } } });
      if (keys.length === 0) this.state.remove(FILE);
      this.error = undefined;
    } catch (error) {
      this.error = messageOf(error);
    }
  }

  private remember(before: StringMap): void {
    if (Object.keys(before).length > 0) writeState(this.state, FILE, { before });
  }
}
