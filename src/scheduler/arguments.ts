import * as z from 'zod/mini';
import { messageOf } from '../input/errors.js';
import { isRecord } from '../input/yaml.js';
import type { KubeNode, Pod } from '../lib/objects.js';
import type { Question } from './extender.js';
import { RequestError } from './http.js';
import { trimNode, trimPod } from './trim.js';

/** Twenty times the largest supported cluster. */
export const MAX_NODES = 100_000;

/** Go writes an absent value as null. */
const maybe = <Schema extends z.core.$ZodType>(schema: Schema): z.ZodMiniType<z.output<Schema> | undefined, unknown> =>
  z.pipe(z.nullish(schema), z.transform((value) => value ?? undefined)) as z.ZodMiniType<z.output<Schema> | undefined, unknown>;
const text = z.string({ error: 'is not text' });
const mapping = <Shape extends z.core.$ZodShape>(shape: Shape): z.ZodMiniObject<Shape> => z.object(shape, { error: 'is not an object' });
const list = <Item extends z.core.SomeType>(item: Item): z.ZodMiniArray<Item> => z.array(item, { error: 'is not a list' });
const stringMap = maybe(z.record(z.string(), text, { error: 'is not an object' }));
const name = text.check(z.maxLength(253, 'is longer than 253 characters'));

const podSchema = mapping({
  metadata: mapping({ name: maybe(name), namespace: maybe(name), uid: maybe(name), labels: stringMap, annotations: stringMap }),
  spec: maybe(
    mapping({
      volumes: maybe(
        list(
          mapping({
            name,
            emptyDir: maybe(mapping({ medium: maybe(name), sizeLimit: maybe(z.union([name, z.number()], { error: 'is not a quantity' })) })),
            persistentVolumeClaim: maybe(mapping({ claimName: name })),
            ephemeral: maybe(mapping({})),
          }),
        ),
      ),
    }),
  ),
});
const nodeListSchema = mapping({ items: maybe(list(mapping({ metadata: mapping({ name, labels: stringMap, annotations: stringMap }) }))) });

export interface ExtenderArguments extends Question {
  /** The Node objects as they were sent, which `filter` must hand back. */
  wholeNodes?: unknown[];
}

function refuse(problem: string): never {
  throw new RequestError(400, `${problem}; send {"Pod": {...}, "NodeNames": [...]} or {"Pod": {...}, "Nodes": {"items": [...]}}`);
}

function checked<T>(key: string, schema: z.ZodMiniType<T, unknown>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  return refuse(`${[key, ...(issue?.path ?? [])].join('.').slice(0, 200)} ${issue?.message ?? 'is not valid'}`);
}

function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch (error) {
    return refuse(`the body is not JSON (${messageOf(error)})`);
  }
}

function checkCount(nodes: unknown): void {
  if (Array.isArray(nodes) && nodes.length > MAX_NODES) throw new RequestError(413, `the request names more than ${MAX_NODES} nodes; send fewer`);
}

/** Reads a kube-scheduler's `ExtenderArgs`, or throws a RequestError. */
export function parseArguments(body: string): ExtenderArguments {
  const envelope = parseJson(body);
  if (!isRecord(envelope)) refuse('the body is not a JSON object');
  // Go matches keys in any case, and older schedulers wrote these in lower case.
  const field = (key: string): unknown => envelope[key] ?? envelope[key.toLowerCase()] ?? envelope[key.charAt(0).toLowerCase() + key.slice(1)];

  const sent: Pod = checked('Pod', podSchema, field('Pod') ?? refuse('Pod is missing'));
  sent.metadata.namespace ||= 'default';
  const pod = trimPod(sent);

  const nodeNames = field('NodeNames');
  if (nodeNames != null) {
    checkCount(nodeNames);
    if (!Array.isArray(nodeNames) || !nodeNames.every((each) => typeof each === 'string')) refuse('NodeNames is not a list of names');
    return { pod, nodeNames };
  }
  const nodeList = field('Nodes') ?? refuse('both NodeNames and Nodes are missing');
  const wholeNodes = isRecord(nodeList) && Array.isArray(nodeList.items) ? (nodeList.items as unknown[]) : [];
  checkCount(wholeNodes);
  const nodes: KubeNode[] = (checked('Nodes', nodeListSchema, nodeList).items ?? []).map(trimNode);
  return { pod, nodeNames: nodes.map(({ metadata }) => metadata.name ?? ''), nodes, wholeNodes };
}
