import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.js';
import {
  effectiveKubeletConfig,
  KUBELET_FLAGS,
  layeredKubeletConfig,
  type KubeletFlag,
} from '../lib/kubelet/config-layers.js';
import {
  KUBELET_CONFIG_KEYS,
  KubeletConfigError,
  kubeletSettings,
  type KubeletConfiguration,
  type KubeletSettings,
} from '../lib/kubelet/kubelet-settings.js';
import { closestWord } from '../lib/demand/spelling.js';
import { isRecord } from './json.js';
import { flagsOfEnvironmentFile, flagsOfExtraArgs, flagsOfList } from './kubelet-flags.js';
import { misspellings, valueAt, type Path } from './schema.js';
import { readText, sourceName } from './text.js';
import { parseDocuments } from './yaml.js';

const KIND = 'KubeletConfiguration';

/** What one file says of a kubelet. */
interface Layer {
  source: string;
  config: KubeletConfiguration | undefined;
  flags: KubeletFlag[];
  /** It lies in a folder of drop-ins, so it is never the main file. */
  isDropIn?: boolean;
}

/** Where installers' files hold a part of a KubeletConfiguration: EKS's nodeadm, OpenShift and Talos. */
const CONFIG_PATHS: Path[] = [
  ['spec', 'kubelet', 'config'],
  ['spec', 'kubeletConfig'],
  ['machine', 'kubelet', 'extraConfig'],
];

/** Where they hold flags: kubeadm, Talos, nodeadm, and k3s or RKE2. */
const FLAG_PATHS: [Path, typeof flagsOfList][] = [
  [['nodeRegistration', 'kubeletExtraArgs'], flagsOfExtraArgs],
  [['machine', 'kubelet', 'extraArgs'], flagsOfExtraArgs],
  [['spec', 'kubelet', 'flags'], flagsOfList],
  [['kubelet-arg'], flagsOfList],
  [['kubelet-arg+'], flagsOfList],
];

function configsIn(document: Record<string, unknown>, source: string): KubeletConfiguration[] {
  if (isRecord(document.kubeletconfig)) return [effectiveKubeletConfig(document.kubeletconfig)];
  if (document.kind === 'ConfigMap' && isRecord(document.data) && typeof document.data.kubelet === 'string')
    return documentsOf(document.data.kubelet, `${source} (data.kubelet)`).flatMap((inner) => configsIn(inner, source));
  const isFragment = document.kind === undefined && KUBELET_CONFIG_KEYS.some((key) => key in document);
  if (document.kind === KIND || isFragment) return [document];
  return CONFIG_PATHS.map((path) => valueAt(document, path)).filter(isRecord);
}

function flagsIn(document: Record<string, unknown>, source: string): KubeletFlag[] {
  return FLAG_PATHS.flatMap(([path, read]) => {
    const given = valueAt(document, path);
    return given == null ? [] : read(given, source, path);
  });
}

const documentsOf = (text: string, source: string): Record<string, unknown>[] =>
  parseDocuments(text, source, { repeatedKeys: true }).filter(isRecord);

function parseLayer(text: string, source: string, warnings: string[]): Layer {
  const environment = flagsOfEnvironmentFile(text);
  if (environment) return { source, config: undefined, flags: environment };
  const documents = documentsOf(text, source);
  const [config, ...others] = documents.flatMap((document) => configsIn(document, source));
  if (others.length > 0) throw new InputError(`${source} holds ${others.length + 1} of kind ${KIND}; keep one`);

  // A kubeadm file may describe both the first node and those that join it. They are different kubelets.
  const flagged = documents.map((document) => ({ kind: String(document.kind), flags: flagsIn(document, source) }));
  const [used, ...unused] = flagged.filter(({ flags }) => flags.length > 0);
  if (!config && !used)
    throw new InputError(
      `${source} holds no ${KIND}; pass the kubelet's --config file (often /var/lib/kubelet/config.yaml) or its /configz answer`,
    );
  for (const { kind, flags } of unused) {
    if (JSON.stringify(flags) === JSON.stringify(used?.flags)) continue;
    warnings.push(
      `${source}: the kubelet flags of its ${used?.kind} are used, and those of its ${kind} are not; pass only one of them`,
    );
  }
  if (documents.some((document) => valueAt(document, ['patches', 'directory']) !== undefined))
    warnings.push(
      `${source}: its folder of patches is not read; pass the node's /var/lib/kubelet/config.yaml, which has them applied`,
    );
  for (const warning of misspellings(config, KUBELET_CONFIG_KEYS, `${source}: ${KIND}`)) warnings.push(warning);
  return { source, config, flags: used?.flags ?? [] };
}

function flagWarnings({ source, flags }: Layer, layerCount: number): string[] {
  return flags.flatMap(([name, value]) => {
    if (/^config(-dir)?$/.test(name) && layerCount === 1)
      return [`${source}: --${name} names ${value}, which is not read; add it with another --kubelet-config`];
    if (name === 'experimental-allocatable-ignore-eviction' && value !== 'false')
      return [`${source}: --${name} is not applied; the node offers its hard thresholds to pods too`];
    const meant = KUBELET_FLAGS.includes(name) ? undefined : closestWord(name, KUBELET_FLAGS, 2);
    return meant ? [`${source}: --${name} is unknown and ignored; did you mean --${meant}?`] : [];
  });
}

function settingsOf(layers: Layer[], warnings: string[]): KubeletSettings {
  for (const warning of layers.flatMap((layer) => flagWarnings(layer, layers.length))) warnings.push(warning);
  const main = layers.find(({ config, isDropIn }) => config && !isDropIn);
  const dropIns = layers.flatMap((layer) => (layer.config && layer !== main ? [layer.config] : []));
  try {
    return kubeletSettings(
      layeredKubeletConfig(
        main?.config ?? {},
        dropIns,
        layers.flatMap(({ flags }) => flags),
      ),
    );
  } catch (error) {
    if (!(error instanceof KubeletConfigError)) throw error;
    throw new InputError(`${layers.map(({ source }) => source).join(' with ')}: ${KIND}: ${error.message}`);
  }
}

export function parseKubeletConfig(text: string, source: string, warnings: string[] = []): KubeletSettings {
  return settingsOf([parseLayer(text, source, warnings)], warnings);
}

/** The drop-ins of a `--config-dir`, in the kubelet's order. Undefined for a path that is no folder. */
function dropInsAt(path: string): string[] | undefined {
  try {
    if (path === '-' || !statSync(path).isDirectory()) return undefined;
    const entries = readdirSync(path, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    return entries.flatMap((entry) => {
      if (entry.isDirectory()) return dropInsAt(join(path, entry.name)) ?? [];
      return entry.name.endsWith('.conf') ? [join(path, entry.name)] : [];
    });
  } catch {
    // Reading it reports the cause.
    return undefined;
  }
}

/** Reads the main file and then its drop-ins or their folder. Flags win, whichever file holds them. */
export function readKubeletConfig(paths: readonly string[], warnings: string[] = []): KubeletSettings {
  const read = (path: string): Layer => parseLayer(readText(path), sourceName(path), warnings);
  const layers = [...new Set(paths)].flatMap((path) => {
    const dropIns = dropInsAt(path);
    if (dropIns?.length === 0) warnings.push(`the folder ${path} holds no .conf file, and the kubelet reads no others`);
    return dropIns?.map((file) => ({ ...read(file), isDropIn: true })) ?? [read(path)];
  });
  return settingsOf(layers, warnings);
}
