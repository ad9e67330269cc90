import { named } from '../cluster/view.js';
import type { BlockDevice } from '../host/block-devices.js';
import type { IoRate } from '../lib/disk/io.js';
import { provisionedSpeed } from '../lib/provisioned/speed.js';
import { appliedAttributesClassOf, storageClassNameOf } from '../volumes/classes.js';
import type { Inventory } from './inventory.js';

/** The speed that the classes of a cloud volume give the disk that it is. */
export function provisionedCapacity({ pods, defaults }: Inventory, device: BlockDevice): IoRate | undefined {
  for (const { volumes } of pods) {
    for (const { claim, volume, backing } of volumes) {
      if (backing?.disks.length !== 1 || backing.disks[0] !== device.number) continue;
      const storageClass = named(defaults?.storageClasses, storageClassNameOf(claim, volume));
      const attributesClass = named(defaults?.attributesClasses, appliedAttributesClassOf(claim));
      const speed = provisionedSpeed({ storageClass, attributesClass }, device.sizeBytes);
      if (speed) return speed;
    }
  }
  return undefined;
}
