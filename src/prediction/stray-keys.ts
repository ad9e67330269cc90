import { claimsOf } from '../input/claims.js';
import { isRecord } from '../input/json.js';
import { manifestName, type Manifest } from '../input/manifests.js';
import { located, pathText, valueAt, type Path } from '../input/schema.js';
import { builtInKind, podSpecPath } from '../input/workloads.js';
import { CLAIM_KEYS, DEFAULT_ANNOTATION_PREFIX, type ClaimOptions } from '../lib/demand/claim-annotations.js';
import { readDeclaration } from '../lib/demand/declaration.js';
import { ALL_KEYS, isNearOurKey, nearestKey, POD_ONLY_KEYS } from '../lib/demand/keys.js';
import { parsePriorityClass, PRIORITY_ANNOTATION } from '../lib/sharing/priority.js';

/* Finds our keys wherever in users' files the agent would never read them. */

export interface StrayKeys {
  mistakes: string[];
  /** The same of `disk_*` keys, which fail the command only with `--strict`. */
  warnings: string[];
  /** Valid keys in custom resources, which count if the operator hands them on. */
  notes: string[];
}

/** One key, in the mapping at `path`. */
interface KeyUse {
  manifest: Manifest;
  path: Path;
  key: string;
  value: string;
}

const CLUSTER_CARRIERS = ['PriorityClass', 'VolumeAttributesClass', 'StorageClass', 'Namespace'];
/** What the API server wrote, and selectors, which only repeat labels. */
const NOT_DECLARED = /^(managedFields|status|selector|matchLabels)$/;
/** A policy engine's pattern or variable, in place of a value. */
const PLACEHOLDER = /\{\{|[$*]/;

function usesIn(manifest: Manifest, isOurs: (key: string) => boolean): KeyUse[] {
  const uses: KeyUse[] = [];
  const path: PropertyKey[] = [];
  function visit(node: object): void {
    for (const [key, value] of Object.entries(node) as [string, unknown][]) {
      if (typeof value !== 'object') {
        if (isOurs(key)) uses.push({ manifest, path: [...path], key, value: String(value) });
      } else if (value && !NOT_DECLARED.test(key)) {
        path.push(isRecord(node) ? key : Number(key));
        visit(value);
        path.pop();
      }
    }
  }
  if (manifest.object.kind !== 'CustomResourceDefinition') visit(manifest.object);
  return uses;
}

/** The places in a manifest that become a claim, a pod, a class or a Namespace. */
function carriersIn(manifest: Manifest): { path: Path; isClaim: boolean }[] {
  if (CLUSTER_CARRIERS.includes(builtInKind(manifest) ?? '')) return [{ path: [], isClaim: false }];
  const template = podSpecPath(manifest)?.slice(0, -1);
  const claims = claimsOf([manifest], '').map(({ path }) => ({ path, isClaim: true }));
  return template ? [{ path: template, isClaim: false }, ...claims] : claims;
}

const isAt = ({ path }: KeyUse, carrier: Path, ...rest: string[]): boolean =>
  pathText(path) === pathText([...carrier, ...rest]);

/** Whether only an operator knows what becomes of it. Kubernetes' own kinds hand no metadata on. */
function isOperators({ manifest, path }: KeyUse): boolean {
  if (builtInKind(manifest) !== undefined) return false;
  const [group = ''] = String(manifest.object.apiVersion).split('/');
  return path[0] !== 'metadata' || (group.includes('.') && !group.endsWith('.k8s.io'));
}

/** What is wrong with a key's value, were it on a pod or a claim. */
function valueFaults({ key, value }: KeyUse, options: ClaimOptions): string[] {
  if (PLACEHOLDER.test(value)) return [];
  if (POD_ONLY_KEYS.includes(key)) {
    const isValid = key === PRIORITY_ANNOTATION ? parsePriorityClass(value) : /^\s*(true|false)\s*$/i.test(value);
    return isValid ? [] : [`${key}: ${JSON.stringify(value.slice(0, 60))} is not valid; see the manual for its values`];
  }
  const { problems } = readDeclaration(
    'PersistentVolumeClaim',
    { metadata: { annotations: { [key]: value } } },
    options,
  );
  return problems.map(({ cause, remedy }) => `${cause}; ${remedy}`);
}

export function strayKeys(manifests: readonly Manifest[], options: ClaimOptions): StrayKeys {
  const diskKeys = CLAIM_KEYS.map((name) => `${options.annotationPrefix ?? DEFAULT_ANNOTATION_PREFIX}/${name}`);
  const isOurs = (key: string): boolean => isNearOurKey(key) || diskKeys.includes(key);
  const found: StrayKeys = { mistakes: [], warnings: [], notes: [] };
  const say = (list: keyof StrayKeys, { manifest, path }: Pick<KeyUse, 'manifest' | 'path'>, problem: string): number =>
    found[list].push(located(manifestName(manifest), path, problem));
  const severityOf = (key: string): keyof StrayKeys => (diskKeys.includes(key) ? 'warnings' : 'mistakes');

  const read: KeyUse[] = [];
  const unread: KeyUse[] = [];
  for (const manifest of manifests) {
    for (const { key, problem } of manifest.untyped ?? [])
      if (isOurs(key)) say(severityOf(key), { manifest, path: [] }, `${key} ${problem}`);
    const uses = usesIn(manifest, isOurs);
    const carriers = uses.length > 0 ? carriersIn(manifest) : [];
    for (const use of uses) {
      const isOlder = diskKeys.includes(use.key);
      // A declaration reports what is wrong in its annotations, and our keys in its labels and parameters.
      const isBeside = ({ path }: { path: Path }): boolean =>
        ALL_KEYS.includes(use.key) && (isAt(use, path, 'metadata', 'labels') || isAt(use, path, 'parameters'));
      if (carriers.some(({ path, isClaim }) => (isClaim || !isOlder) && isAt(use, path, 'metadata', 'annotations')))
        read.push(use);
      else if (!carriers.some(isBeside)) unread.push(use);
    }
  }

  const anywhere = new Set(read.map(({ key, value }) => `${key}=${value}`));
  /** Kustomize's `commonAnnotations` copies a key to every object. A workload's copy counts only if its own pods get it. */
  function isSpare(use: KeyUse, template: Path | undefined): boolean {
    if (!anywhere.has(`${use.key}=${use.value}`)) return false;
    if (use.path.at(-2) !== 'metadata' || use.path.at(-1) !== 'annotations') return false;
    if (isOperators(use)) return use.path.length === 2;
    if (!template || diskKeys.includes(use.key)) return true;
    return carriersIn(use.manifest).some(
      ({ path }) => valueAt(use.manifest.object, [...path, 'metadata', 'annotations', use.key]) === use.value,
    );
  }

  for (const use of unread) {
    const { key, path, manifest } = use;
    const template = podSpecPath(manifest)?.slice(0, -1);
    if (isSpare(use, template)) continue;
    if (!ALL_KEYS.includes(key) && !diskKeys.includes(key)) {
      say('mistakes', use, `${key} is not an ioqos annotation and is ignored; did you mean ${nearestKey(key)}?`);
    }
    if (!isOperators(use)) {
      const owner = diskKeys.includes(key) ? 'a claim' : 'a claim, a pod, a class or a Namespace';
      const carrier = diskKeys.includes(key) ? undefined : (template ?? carriersIn(manifest)[0]?.path);
      const place = carrier ? pathText([...carrier, 'metadata', 'annotations']) : `the annotations of ${owner}`;
      say(severityOf(key), use, `${key} has no effect here; move it to ${place}`);
    } else if (/labels$/i.test(String(path.at(-1)))) {
      say(
        severityOf(key),
        use,
        `${key} has no effect in labels; move it to the annotations that the operator hands on`,
      );
    } else if (ALL_KEYS.includes(key) || diskKeys.includes(key)) {
      const faults = valueFaults(use, options);
      for (const fault of faults) say(severityOf(key), use, fault);
      if (faults.length === 0)
        say(
          'notes',
          use,
          `${key} is valid, and counts if the operator copies it to the annotations of its pods or claims`,
        );
    }
  }
  return found;
}
