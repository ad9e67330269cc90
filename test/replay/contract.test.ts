import t from 'tap';
import { readBlockDevices } from '../../src/host/block-devices.js';
import { cgroupFile } from '../../src/host/fs.js';
import { checkKernelContract } from '../support/kernel-contract.js';
import { ScratchNode, VDB } from '../support/node.js';

const node = new ScratchNode(t);
const mapped = readBlockDevices(node.host).find(({ mapperName }) => mapperName);

await checkKernelContract(t, {
  devices: { DISK: VDB, PART: '254:1', DM: mapped.number },
  cgroup: node.cgroup('web'),
  writeAll: (writes) =>
    writes.map(([cgroup, file, text]) => {
      try {
        node.host.write(cgroupFile(cgroup, file), text);
        return { text: node.host.read(cgroupFile(cgroup, file)) };
      } catch (error) {
        return { errno: error.code };
      }
    }),
});
