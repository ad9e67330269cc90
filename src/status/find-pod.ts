import type { ObservedPod } from '../plan/inventory.js';
import { CGROUP_ROOT } from '../host/fs.js';
import { InputError } from '../base/errors.js';
import { closestWord } from '../lib/demand/spelling.js';

const MIN_UID_PREFIX = 8;

const bareName = ({ name }: ObservedPod): string | undefined => name?.slice(name.indexOf('/') + 1);

/** The pod that a user means by `namespace/name`, a name, a UID or its start, or a cgroup path. */
export function findPod(pods: readonly ObservedPod[], given: string): ObservedPod {
  const text = given.trim().replace(/\/+$/, '');
  const path = `/${text.replace(CGROUP_ROOT, '').replace(/^\/+/, '')}/`;
  const tests: ((pod: ObservedPod) => boolean)[] = [
    (pod) => pod.name === text || pod.uid === text || pod.pod?.metadata.uid === text,
    (pod) => bareName(pod) === text,
    (pod) => path.startsWith(`${pod.cgroup}/`),
    (pod) => text.length >= MIN_UID_PREFIX && pod.uid.startsWith(text),
  ];
  for (const test of tests) {
    const [found, ...others] = pods.filter(test);
    if (!found) continue;
    if (others.length === 0) return found;
    const choices = [found, ...others].map(({ name, uid }) => `${name ?? 'unknown'} (${uid})`).join(', ');
    throw new InputError(`${JSON.stringify(given)} could be any of ${choices}; give namespace/name or the UID`);
  }
  const meant = closestWord(
    text,
    pods.flatMap((pod) => (text.includes('/') ? pod.name : bareName(pod)) ?? []),
  );
  const advice = meant ? `did you mean ${meant}?` : '"ioqos inspect" lists those that do';
  throw new InputError(`no pod ${JSON.stringify(given)} runs on this node; ${advice}`);
}
