import { InputError } from '../base/errors.js';
import { quoteValue } from '../lib/demand/claim-annotations.js';
import type { Claim, ClaimSpec, StorageClass } from '../lib/objects.js';
import { MIB, quantityBytes } from '../lib/quantity.js';
import { DISK_ALGORITHMS, type DiskAlgorithm } from '../lib/scheduling/index.js';
import { closestWord } from '../lib/demand/spelling.js';

/** What a claim and its class ask for. */
export interface Order {
  claim: Claim;
  storageClass: StorageClass;
  group: string;
  algorithm: DiskAlgorithm;
  sizeBytes: number;
  /** Undefined in Block mode. */
  fsType: string | undefined;
}

const PARAMETERS = ['volumeGroup', 'algorithm', 'fsType'];
const FILESYSTEMS = ['ext4', 'xfs'] as const;
const ACCESS_MODES = ['ReadWriteOnce', 'ReadWriteOncePod'];
/** mkfs.xfs refuses anything smaller. */
const MIN_XFS_BYTES = 300 * MIB;

function readClass({
  metadata,
  parameters = {},
  volumeBindingMode,
}: StorageClass): Pick<Order, 'group' | 'algorithm' | 'fsType'> {
  const refusal = (problem: string): InputError => new InputError(`StorageClass ${metadata.name ?? ''} ${problem}`);
  function oneOf<T extends string>(key: string, choices: readonly [T, ...T[]]): T {
    const given = parameters[key] ?? choices[0];
    const choice = choices.find((each) => each === given.trim().toLowerCase());
    if (choice === undefined) throw refusal(`has ${key} ${quoteValue(given)}; write ${choices.join(' or ')}`);
    return choice;
  }
  if (volumeBindingMode !== 'WaitForFirstConsumer') {
    throw refusal('binds at once, before a node is chosen; set volumeBindingMode: WaitForFirstConsumer');
  }
  for (const key of Object.keys(parameters).filter((each) => !PARAMETERS.includes(each))) {
    const meant = closestWord(key.slice(key.lastIndexOf('/') + 1), PARAMETERS);
    throw refusal(
      `has the unknown parameter ${quoteValue(key)}; ${meant ? `did you mean ${meant}?` : `use ${PARAMETERS.join(', ')}`}`,
    );
  }
  if (!parameters.volumeGroup) throw refusal('names no volume group; set parameters.volumeGroup');
  return {
    group: parameters.volumeGroup,
    algorithm: oneOf('algorithm', DISK_ALGORITHMS),
    fsType: oneOf('fsType', FILESYSTEMS),
  };
}

/** Throws an InputError for what no node could provide. */
export function readOrder(claim: Claim, storageClass: StorageClass): Order {
  const { group, algorithm, fsType } = readClass(storageClass);
  const spec: ClaimSpec & { volumeAttributesClassName?: string } = claim.spec ?? {};
  if (spec.dataSource ?? spec.dataSourceRef)
    throw new InputError('snapshots and clones are not supported; leave out the dataSource');
  if (spec.selector) throw new InputError('a new volume cannot match a selector; create the claim without one');
  if (spec.volumeAttributesClassName)
    throw new InputError('volumeAttributesClassName is not supported; declare IO with annotations');
  const mode = spec.accessModes?.find((each) => !ACCESS_MODES.includes(each));
  if (mode) throw new InputError(`a local volume cannot be ${mode}; use ${ACCESS_MODES.join(' or ')}`);

  const sizeBytes = quantityBytes(spec.resources?.requests?.storage) ?? 0;
  if (sizeBytes <= 0) throw new InputError('the claim asks for no space; set resources.requests.storage');
  const isBlock = spec.volumeMode === 'Block';
  if (!isBlock && fsType === 'xfs' && sizeBytes < MIN_XFS_BYTES)
    throw new InputError('xfs needs at least 300Mi; ask for more, or use ext4');
  return { claim, storageClass, group, algorithm, sizeBytes, fsType: isBlock ? undefined : fsType };
}
