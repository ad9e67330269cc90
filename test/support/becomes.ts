import * as lab from '../lab/index.js';

/** Waits until a control file on the node has this line for a device. */
export const becomes = (cgroup, file, device, wanted) =>
  lab.waitFor(`${file} of ${cgroup} to be ${wanted}`, async () => {
    const actual = await lab.readDeviceLine(cgroup, file, device);
    if (wanted instanceof RegExp ? wanted.test(actual) : actual === wanted) return true;
    throw new Error(`it is ${actual}`);
  });
