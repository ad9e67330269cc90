import t from 'tap';
import { parseConfig } from '../../src/config/load.js';
import { namespacePolicy, resolveConfig } from '../../src/config/resolve.js';
import { configWarnings } from '../../src/config/warnings.js';
import { rootCap } from '../../src/lib/sharing/root-cap.js';

const warningsOf = (text) => configWarnings(parseConfig(text, 'c.yaml'));

t.test('a rule that can match nothing, or a cap that would hang pods, gets one warning', async (t) => {
  const cases = {
    'namespaces: [{match: "storage-a,storage-b"}]': 'for several names, write "{storage-a,storage-b}"',
    'namespaces: [{match: "{a, b}"}]': 'write "{a,b}"',
    'namespaces: [{match: "ci-.*"}]': 'not a regular expression',
    'namespaces: [{match: "^ci$"}]': 'can match no namespace',
    'namespaces: [{match: Shop}]': 'can match no namespace',
    'namespaces: [{match: my_shop}]': 'can match no namespace',
    'namespaces: [{match: shop/web}]': 'can match no namespace',
    'namespaces: [{match: "ci-*"}, {match: ci-big}]': 'namespaces[1] never applies: namespaces[0]',
    'namespaces: [{match: "ci*"}, {match: "ci-*"}]': 'namespaces[1] never applies',
    'namespaces: [{match: "kube-*"}]': 'also matches kube-system',
    'disks: [{match: {name: /dev/sdb1}}]': 'is a partition, and only whole disks are matched; write sdb',
    'disks: [{match: {name: nvme0n1p2}}]': 'write nvme0n1',
    'disks: [{match: {name: nvme1}}]': 'write nvme1n1',
    'disks: [{match: {name: /dev/disk/by-id/wwn-1}}]': 'can match no disk',
    'disks: [{match: {name: "sda, sdb"}}]': 'write "{sda,sdb}"',
    'disks: [{match: {name: "sd*"}}, {match: {name: /dev/sdb, model: X}}]': 'disks[1] never applies',
    'nodes: [{matchLabels: {pool: "db-*"}}]': 'no Node can have the label "pool=db-*"',
    'nodes: [{matchLabels: {a: b}}, {matchLabels: {a: b, c: d}}]': 'nodes[1] never applies',
    'nodes: [{matchLabels: {a: b}, namespaces: [{match: A}]}]': 'nodes[0].namespaces[0].match',
    'rootDisk: {paths: []}': 'no disk is capped',
    'rootDisk: {default: {iops: 2}}': 'rootDisk.default.iops is 2 IOPS, so low that pods would hang',
    'rootDisk: {default: {throughput: "0.001%"}}': 'is 1.3 KiB/s on a disk of 125 MiB/s',
    'namespaces: [{match: a, rootDisk: {default: {throughput: 8Ki}}}]': 'namespaces[0].rootDisk.default.throughput',
  };
  for (const [text, warning] of Object.entries(cases)) {
    const warnings = warningsOf(text);
    t.ok(warnings.length === 1 && warnings[0].includes(warning), text, { warnings });
  }
});

t.test('rules that can match get none', async (t) => {
  const config = `
rootDisk: {default: "5%"}
namespaces: [{match: ci-big}, {match: "ci-?"}, {match: "ci-*"}, {match: "{a,b}"}, {match: "t[0-9]"}, {match: "@(x|y)"}]
disks: [{match: {name: /dev/sdb}}, {match: {name: "sd*", model: "*"}}, {match: {name: "nvme[01]n1"}}, {match: {name: sdc}}]
nodes: [{matchLabels: {a: b, c: d}}, {matchLabels: {node-role.kubernetes.io/worker: ""}}, {matchLabels: {a: b}}]`;
  t.same(warningsOf(config), []);
});

t.test('the least cap holds after a percentage is resolved', async (t) => {
  const policy = namespacePolicy(resolveConfig(parseConfig('rootDisk: {default: "0.001%"}', 'c.yaml')), 'a');
  t.same(rootCap('default', policy, { iops: 3000, throughputBytes: 125 * 2 ** 20 }), {
    iops: 2,
    throughputBytes: 4096,
  });
});
