/** Keyed items that each lie in one group, such as pods by their node. */
export class Grouping<T> {
  private readonly groupByKey = new Map<string, string>();
  private readonly groups = new Map<string, Map<string, T>>();

  constructor(private readonly onChange?: (group: string) => void) {}

  get size(): number {
    return this.groupByKey.size;
  }

  groupOf(key: string): string | undefined {
    return this.groupByKey.get(key);
  }

  in(group: string): T[] {
    return [...(this.groups.get(group)?.values() ?? [])];
  }

  /** Moves the item into a group. Without a group or an item, the key is forgotten. */
  place(key: string, group: string | undefined, item: T | undefined): void {
    this.remove(key);
    if (!group || item === undefined) return;
    this.groupByKey.set(key, group);
    this.groups.set(group, (this.groups.get(group) ?? new Map<string, T>()).set(key, item));
    this.onChange?.(group);
  }

  remove(key: string): void {
    const group = this.groupByKey.get(key);
    if (group === undefined) return;
    this.groupByKey.delete(key);
    const items = this.groups.get(group);
    items?.delete(key);
    if (items?.size === 0) this.groups.delete(group);
    this.onChange?.(group);
  }
}
