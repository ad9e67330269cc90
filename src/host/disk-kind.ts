import type { DiskKind } from '../lib/disk/capacity.js';

/** What sysfs says of a disk. */
export interface DiskFacts {
  name: string;
  model: string | undefined;
  rotational: boolean;
  /** Its SCSI characteristics page gives a rate. Emulators claim to rotate by default, and only this says it was meant. */
  statesRotationRate: boolean;
  /** It is reached over iSCSI or NVMe over Fabrics. */
  isRemote: boolean;
}

/** SD cards, eMMC and raw flash. */
const SLOW_FLASH_NAMES = /^(mmcblk|mtdblock|ubiblock)/;
const VIRTUAL_NAMES = /^(vd|xvd|rbd|nbd|drbd|ublkb|pxd|scini)/;
const VIRTUAL_MODELS = new RegExp(
  [
    'Elastic Block Stor', // AWS, Alibaba
    'PersistentDisk|nvme_card-pd', // Google
    'MSFT NVMe Accelerator', // Azure
    'BlockVolume', // Oracle
    '^Volume$|b_ssd|^sbs$', // DigitalOcean, Hetzner, Linode, Scaleway
    'Virtual|^VDISK|QEMU HARDDISK|VBOX', // Hyper-V, VMware, Nutanix, QEMU, VirtualBox
    'SPDK bdev|Mayastor|^Linux$', // NVMe targets in software
  ].join('|'),
  'i',
);

/** The kind whose baseline fits. A disk that is taken for a faster kind is promised to more volumes than it can serve. */
export function diskKind({ name, model = '', rotational, statesRotationRate, isRemote }: DiskFacts): DiskKind {
  // Like hard disks, they manage a few hundred random writes a second, and differ too much for an estimate to be shared.
  if (SLOW_FLASH_NAMES.test(name)) return 'hdd';
  if (VIRTUAL_NAMES.test(name)) return 'virtual';
  if ((isRemote || VIRTUAL_MODELS.test(model)) && !statesRotationRate) return 'virtual';
  if (rotational) return 'hdd';
  return name.startsWith('nvme') ? 'nvme' : 'ssd';
}
