import type { HostFs } from './fs.js';

/** `namespace/name` by UID, from the folders in /var/log/pods. It is a real filesystem, so only commands read it, never the agent. */
export function podNamesFromLogs(fs: HostFs): Map<string, string> {
  const names = new Map<string, string>();
  for (const folder of fs.list('/var/log/pods')) {
    const [namespace, name, uid] = folder.split('_');
    if (uid) names.set(uid, `${namespace}/${name}`);
  }
  return names;
}
