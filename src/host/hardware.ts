import { basename } from 'node:path';
import { diskLayout } from 'systeminformation/linux/disk-layout';
import { mem } from 'systeminformation/linux/mem';
import { osInfo } from 'systeminformation/linux/os-info';
import { system } from 'systeminformation/linux/system';

/* What this machine and its disks are, for people to read. It starts several programs, so the agent never asks. */

export interface Machine {
  /** The maker and the model. On a cloud, that is the instance type. */
  product: string | undefined;
  virtual: boolean;
  architecture: string;
  /** Undefined in a pod, which sees its image's distribution and not the node's. */
  distribution: string | undefined;
  /** `selinux enforcing`, when a security module is on. It can deny writes to control files. */
  securityModule: string | undefined;
}

export interface Memory {
  totalBytes: number;
  /** Writes that caps and weights have yet to see. */
  dirtyBytes: number;
}

export interface DiskProduct {
  model: string | undefined;
  /** `SATA`, `PCIe` and the like. */
  bus: string | undefined;
  firmware: string | undefined;
  /** The disk's own verdict, where smartctl is installed. */
  health: string | undefined;
}

export interface Hardware {
  machine: Machine;
  memory: Memory;
  /** By the kernel's name. A disk that tells nothing of itself, as a virtio disk does, is left out. */
  disks: Map<string, DiskProduct>;
}

/** Disks pad their names with spaces. */
function known(padded: string | null | undefined): string | undefined {
  const text = padded?.trim();
  return text && text.toLowerCase() !== 'unknown' ? text : undefined;
}

const joined = (...parts: (string | null | undefined)[]): string | undefined =>
  known(parts.flatMap((part) => known(part) ?? []).join(' '));

export async function describeHardware({ inPod }: { inPod: boolean }): Promise<Hardware> {
  const [os, box, memory, layout] = await Promise.all([osInfo(), system(), mem(), diskLayout()]);
  const disks: Hardware['disks'] = new Map();
  for (const { device, vendor, name, interfaceType, firmwareRevision, smartStatus } of layout) {
    if (!known(name)) continue;
    disks.set(basename(device), {
      model: name.toLowerCase().includes(vendor.toLowerCase()) ? known(name) : joined(vendor, name),
      bus: known(interfaceType),
      firmware: known(firmwareRevision),
      health: known(smartStatus),
    });
  }
  return {
    machine: {
      product: joined(box?.manufacturer, box?.model),
      virtual: box?.virtual ?? false,
      architecture: os.arch,
      distribution: inPod ? undefined : joined(os.distro, os.release),
      securityModule: os.security?.enabled ? joined(os.security.module, os.security.mode) : undefined,
    },
    memory: { totalBytes: memory.total, dirtyBytes: (memory.dirty ?? 0) + (memory.writeback ?? 0) },
    disks,
  };
}
