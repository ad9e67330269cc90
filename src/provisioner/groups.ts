import { Failure, messageOf } from '../base/errors.js';
import { quoteValue } from '../lib/demand/claim-annotations.js';
import type { VolumeGroup } from './lvm-report.js';
import type { Lvm } from './lvm.js';
import { ownVolumes, type OwnVolume } from './ownership.js';

/** The volume groups that the config lists, as LVM last reported them. No other name ever reaches LVM. */
export class Groups {
  private readonly readable = new Map<string, VolumeGroup>();
  /** Why each of the rest cannot be used. */
  readonly problems = new Map<string, string>();

  private constructor(
    private readonly lvm: Lvm,
    private readonly nodeName: string,
  ) {}

  static async read(lvm: Lvm, nodeName: string, names: string[]): Promise<Groups> {
    const groups = new Groups(lvm, nodeName);
    for (const name of new Set(names)) await groups.refresh(name);
    return groups;
  }

  get all(): VolumeGroup[] {
    return [...this.readable.values()];
  }

  get ownVolumes(): OwnVolume[] {
    return this.all.flatMap((group) => ownVolumes(group, this.nodeName));
  }

  /** Throws for a group that is not listed or cannot be used. */
  named(name: string): VolumeGroup {
    const group = this.readable.get(name);
    if (group) return group;
    const unlisted = `volume group ${quoteValue(name)} is not in provisioner.volumeGroups of the ioqos config; add it there`;
    throw new Failure(this.problems.get(name) ?? unlisted);
  }

  /** The group as LVM reports it now. */
  async reread(name: string): Promise<VolumeGroup> {
    this.named(name);
    await this.refresh(name);
    return this.named(name);
  }

  /** Gives the group after a change. It is also read again after a failure, which may have left the change half made. */
  async after(name: string, change: Promise<void>): Promise<VolumeGroup> {
    await change.finally(() => this.refresh(name));
    return this.named(name);
  }

  private async refresh(name: string): Promise<void> {
    try {
      this.readable.set(name, await this.lvm.read(name));
    } catch (error) {
      this.readable.delete(name);
      this.problems.set(name, `volume group ${name} cannot be used: ${messageOf(error)}`);
    }
  }
}
