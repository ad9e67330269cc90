// The lab's watch over a boot. A script stands in for QEMU, and plays one console after another.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';

const PANIC = '[    3.1] Kernel panic - not syncing: Attempted to kill init!';

/** The guest answers when its console has the word `login`. */
function boot(t, consoles: string[]) {
  const script = `set -euo pipefail; LAB=$1 RUN=$1; source "$2/processes.sh"; source "$2/guest.sh"; shift 2
    consoles=("$@") boots=0 BOOT_SILENCE_SECONDS=1 DISK_ORDER=
    boot() { echo "\${consoles[boots++]}" >"$RUN/qemu.log"; spawn qemu sleep 60; }
    answers() { grep -q login "$RUN/qemu.log"; }
    trap 'stop qemu; echo $boots' EXIT
    boot; await_boot`;
  const args = ['-c', script, 'lab', t.testdir(), join(import.meta.dirname, 'sh'), ...consoles];
  const { status, stdout, stderr } = spawnSync('bash', args, { encoding: 'utf8' });
  return { status, boots: Number(stdout), stderr };
}

t.test('a guest that panics or falls silent is booted again', async (t) => {
  const stderr = /Attempted to kill init!\), so it boots again[^]*silent for 1 s\), so it boots again/;
  t.match(boot(t, [PANIC, '', 'login']), { status: 0, boots: 3, stderr });
});

t.test('after three failed boots the lab gives up, and says why', async (t) => {
  const stderr = 'failed to boot 3 times (You are in emergency mode)';
  t.match(boot(t, [PANIC, '(initramfs) ', 'You are in emergency mode.', 'login']), { status: 1, boots: 3, stderr });
});

t.test('the shared folder is mounted although its driver comes late', async (t) => {
  const script = `set -euo pipefail; LAB=$1 RUN=$1; source "$2/processes.sh"; source "$2/guest.sh"; tries=0
    await_boot() { :; }
    guest() { ((++tries > 2)) || return 32; }
    finish_boot; echo $tries`;
  const args = ['-c', script, 'lab', t.testdir(), join(import.meta.dirname, 'sh')];
  t.match(spawnSync('bash', args, { encoding: 'utf8' }), { status: 0, stdout: '3' });
});

t.test('a silent guest that is only short of CPU is given more time', async (t) => {
  const isHung = ([seconds, cpuSeconds]) =>
    spawnSync('bash', ['-c', `source "$0"; is_hung ${seconds} ${cpuSeconds}`, join(import.meta.dirname, 'sh/guest.sh')])
      .status === 0;
  t.same(
    [
      [60, 1],
      [60, 70],
      [30, 0],
      [120, 25],
    ].map(isHung),
    [true, true, false, false],
  );
});
