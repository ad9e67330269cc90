import type { ObservedPod, PlannedClaim, Report } from '../../../agent/model.js';
import { addIo } from '../../../lib/io.js';
import { suggestAnnotations, type Suggestion } from '../../../lib/suggestion.js';
import type { IoUsage } from '../../../lib/usage.js';
import type { Observation } from './observe.js';

export interface ClaimSuggestion extends Suggestion {
  /** Undefined for a pod with no claim: the suggestion is then for one that would take all its IO. */
  claim: string | undefined;
  /** The pod's other claims on the same device, whose IO the kernel does not tell apart. */
  includes: string[];
  command: string | undefined;
}

const shellWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
const addUsage = (a: IoUsage, b: IoUsage): IoUsage => ({ read: addIo(a.read, b.read), write: addIo(a.write, b.write) });

/** One suggestion for each device that the pod's claims sit on. A logical volume has counters of its own, so there it is exact. */
export function suggestForPod({ plan, config }: Report, { uid, pod }: ObservedPod, { devices }: Observation): ClaimSuggestion[] {
  function suggestFor(numbers: readonly string[]): Suggestion | undefined {
    const usages: IoUsage[] = numbers.flatMap((device) => devices[device] ?? []);
    return usages.length > 0 ? suggestAnnotations(usages.reduce(addUsage), config?.volumes) : undefined;
  }
  const claims = plan.pods.find((each) => each.uid === uid)?.claims ?? [];
  if (claims.length === 0) {
    const suggestion = suggestFor(plan.disks.map(({ device }) => device));
    return suggestion ? [{ claim: undefined, includes: [], ...suggestion, command: undefined }] : [];
  }

  const place = ({ backing }: PlannedClaim): string => backing?.top.join() ?? '';
  return claims.flatMap((claim) => {
    const [first, ...others] = claims.filter((other) => place(other) === place(claim));
    const suggestion = first === claim ? suggestFor(claim.backing?.top ?? []) : undefined;
    if (!suggestion) return [];
    const pairs = Object.entries(suggestion.annotations).map((pair) => pair.join('='));
    const words = ['kubectl', 'annotate', '--overwrite', '-n', pod?.metadata.namespace ?? '', `pvc/${claim.name}`, ...pairs];
    return [{ claim: claim.name, includes: others.map(({ name }) => name), ...suggestion, command: words.map(shellWord).join(' ') }];
  });
}
