import type { IoRate } from '../disk/io.js';
import type { VolumeClass } from '../objects.js';
import { GIB } from '../quantity.js';
import { AZURE } from './azure.js';
import type { CloudDriver, Parameters } from './driver.js';
import { EBS } from './ebs.js';
import { GOOGLE } from './google.js';

const IN_TREE_EBS = 'kubernetes.io/aws-ebs';

const DRIVERS = new Map<string | undefined, CloudDriver>([
  ['ebs.csi.aws.com', EBS],
  ['ebs.csi.eks.amazonaws.com', EBS],
  [IN_TREE_EBS, EBS],
  ['pd.csi.storage.gke.io', GOOGLE],
  ['kubernetes.io/gce-pd', GOOGLE],
  ['disk.csi.azure.com', AZURE],
  ['kubernetes.io/azure-disk', AZURE],
]);

const driverOf = (volumeClass: VolumeClass | undefined): CloudDriver | undefined =>
  DRIVERS.get(volumeClass?.provisioner ?? volumeClass?.driverName);

/** Whether a parameter of this class bears on its volumes' speed. Every one of these drivers ignores a key's case. */
export function isSpeedParameter(volumeClass: VolumeClass, key: string): boolean {
  return Object.hasOwn(driverOf(volumeClass)?.keys ?? {}, key.toLowerCase());
}

function parametersOf(driver: CloudDriver, volumeClass: VolumeClass | undefined): Parameters {
  if (!volumeClass || driverOf(volumeClass) !== driver) return {};
  const entries = Object.entries(volumeClass.parameters ?? {})
    .filter(([key, value]) => value !== '' && isSpeedParameter(volumeClass, key))
    .map(([key, value]) => [driver.keys[key.toLowerCase()], String(value).trim()]);
  return Object.fromEntries(entries) as Parameters;
}

/** What a cloud promises for a volume of these classes, where ioqos knows its driver and its type. */
export function provisionedSpeed(
  {
    storageClass,
    attributesClass,
  }: { storageClass?: VolumeClass | undefined; attributesClass?: VolumeClass | undefined },
  sizeBytes: number | undefined,
): IoRate | undefined {
  const driver = driverOf(storageClass ?? attributesClass);
  if (!driver) return undefined;
  const [created, modified] = [parametersOf(driver, storageClass), parametersOf(driver, attributesClass)];
  if (storageClass?.provisioner === IN_TREE_EBS) created.type ??= 'gp2';
  // A figure for each GiB replaces a total, as a total replaces it.
  if (modified.iopsPerGib) delete created.iops;
  const parameters = { ...created, ...modified };
  const speed = driver.speed(
    { ...parameters, type: parameters.type?.toLowerCase() },
    Math.ceil((sizeBytes || NaN) / GIB),
  );
  return speed && speed.iops > 0 && speed.throughputBytes > 0 ? speed : undefined;
}
