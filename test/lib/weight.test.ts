import t from 'tap';
import { baselineCapacity, MIB, parseClaimAnnotations, totalRequest, weightOf } from '../../src/lib/index.js';

const prefixed = (values) => Object.fromEntries(Object.entries(values).map(([key, value]) => [`csi.volume.example.io/disk_${key}`, value]));

t.test('a 4K request is restated at 16K and weighed against the SSD baseline', async (t) => {
  const { request } = parseClaimAnnotations(prefixed({ iops_read: '200', tp_read: '10', iops_write: '100', tp_write: '5', blocksize: '4096' }));
  t.same(totalRequest(request), { iops: 300, throughputBytes: 60 * MIB });
  t.equal(weightOf(totalRequest(request), baselineCapacity('ssd')), 226);
});
