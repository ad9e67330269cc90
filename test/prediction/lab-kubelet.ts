import { stringify } from 'yaml';
import { ssh, waitFor, writeGuestFile } from '../lab/index.js';

export const KUBELET_CONFIG = '/etc/kubernetes/kubelet.yaml';
/** The flags with which ioqos on the node finds the cluster. */
export const CLUSTER_FLAGS = '--node-name localhost --kubeconfig /etc/kubernetes/kubeconfig';

const ORIGINAL = `${KUBELET_CONFIG}.original`;
const CREDENTIALS = `<(grep -oP 'client-(certificate|key)-data: \\K.*' /etc/kubernetes/kubeconfig | while read -r pem; do base64 -d <<<"$pem"; done)`;

/** The kubelet's own answer, without ioqos in between. */
export const askKubelet = (path: string) =>
  ssh(`cat ${CREDENTIALS} >/tmp/admin.pem; curl -sSfk --cert /tmp/admin.pem https://localhost:10250${path}`);

async function restart() {
  await ssh('systemctl restart kubelet');
  await waitFor('the kubelet to serve its stats', () => askKubelet('/stats/summary'), { intervalMs: 1000 });
}

/** Restarts the kubelet with these keys added to the lab's config. Containers keep running. */
export async function configureKubelet(keys: object) {
  const original = await ssh(`[ -f ${ORIGINAL} ] || cp ${KUBELET_CONFIG} ${ORIGINAL}; cat ${ORIGINAL}`);
  await writeGuestFile(KUBELET_CONFIG, `${original}\n${stringify(keys)}`);
  await restart();
}

export async function restoreKubelet() {
  await ssh(`[ ! -f ${ORIGINAL} ] || mv ${ORIGINAL} ${KUBELET_CONFIG}`);
  await restart();
}
