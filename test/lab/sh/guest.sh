# The emulated node.

SSH=(ssh -q -F /dev/null -p 2222 -i "$LAB/id" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o BatchMode=yes
  -o ConnectTimeout=10 -o ControlMaster=auto -o ControlPath="$RUN/ssh" -o ControlPersist=yes)
NODE=root@127.0.0.1

guest() { "${SSH[@]}" $NODE "$@"; }
qmp() { node "$HERE/qmp.mjs" "$RUN/qmp" "$@"; }

create_disks() {
  mkdir -p "$RUN" "$LAB/host"; cd "$RUN"
  if [[ -f $LAB/warm.qcow2 ]]; then qemu-img create -q -f qcow2 -b "$LAB/warm.qcow2" -F qcow2 root.qcow2
  else qemu-img create -q -f qcow2 -b "$LAB/root.img" -F raw root.qcow2; fi
  [[ -z ${LAB_KUBELET_FS:-} ]] || qemu-img resize -q root.qcow2 +20G
  truncate -s 4G vdb.img vdc.img nvme.img hdd.img
}

boot() {
  local kernel=(-kernel "$LAB/vmlinuz" -initrd "$LAB/initrd") first=b second=c
  [[ ${LAB_KERNEL:-debian} == debian ]] || kernel=(-kernel "$LAB/vmlinuz-$LAB_KERNEL")
  [[ ! -f $LAB/initrd-${LAB_KERNEL:-debian} ]] || kernel+=(-initrd "$LAB/initrd-$LAB_KERNEL")
  [[ ${1:-} != --swap-disks ]] || { first=c; second=b; }
  DISK_ORDER=${1:-}
  # What an earlier boot printed must not count against this one.
  [[ ! -f $RUN/qemu.log ]] || mv "$RUN/qemu.log" "$RUN/qemu-before.log"
  local raw=format=raw,cache=unsafe,if=none slow=throttling.iops-total=500,throttling.bps-total=8192000
  # On a busy machine the kernel's check of its timer fails, and it panics; hence no_timer_check.
  spawn qemu qemu-system-x86_64 -accel tcg,thread=multi -cpu Nehalem -smp 2 -m 6G -display none -serial stdio \
    -qmp unix:qmp,server=on,wait=off \
    "${kernel[@]}" -append "root=/dev/vda1 rw console=ttyS0 quiet no_timer_check tsc=nowatchdog systemd.show_status=1 mitigations=off apparmor=0 ${LAB_KERNEL_ARGS:-}" \
    -drive id=a,file=root.qcow2,cache=unsafe,if=none -device virtio-blk,drive=a \
    -drive id=b,file=vdb.img,$raw,$slow -device virtio-blk,drive=$first,serial=slow-$first \
    -drive id=c,file=vdc.img,$raw,$slow -device virtio-blk,drive=$second,serial=slow-$second \
    -drive id=n,file=nvme.img,$raw -device nvme,drive=n,serial=lab-nvme \
    -device virtio-scsi -drive id=h,file=hdd.img,$raw -device scsi-hd,drive=h,rotation_rate=7200 \
    -virtfs local,path="$LAB/host",mount_tag=host,security_model=none -device virtio-rng \
    -nic user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:2222-:22,hostfwd=tcp:127.0.0.1:10250-:10250
}

# A guest that panics after it took the connection would hold ssh for ever.
answers() { timeout 30 "${SSH[@]}" $NODE true >/dev/null 2>&1; }

BOOT_ATTEMPTS=3 BOOT_SILENCE_SECONDS=60 BOOT_SECONDS=420

qemu_cpu_seconds() { awk '{print int(($14 + $15) / 100)}' "/proc/$(<"$RUN/qemu.pid")/stat" 2>/dev/null || echo 0; }

# is_hung SECONDS CPU_SECONDS: whether a guest that was silent for so long is idle or spinning, and not just short of CPU.
is_hung() { (($1 >= BOOT_SILENCE_SECONDS && ($2 * 30 <= $1 || $2 >= BOOT_SILENCE_SECONDS))); }

# Waits until the guest answers. If it never will, this prints why and fails.
watch_boot() {
  local started=$SECONDS heard=$SECONDS heard_cpu=0 size=0 sign
  until answers; do
    if (($(stat -c %s "$RUN/qemu.log") > size)); then
      size=$(stat -c %s "$RUN/qemu.log") heard=$SECONDS heard_cpu=$(qemu_cpu_seconds)
    fi
    if sign=$(grep -aoEm1 'Kernel panic[[:print:]]*|You are in emergency mode|\(initramfs\)' "$RUN/qemu.log"); then echo "$sign"
    elif stopped qemu; then echo "QEMU ended"
    elif is_hung $((SECONDS - heard)) $(($(qemu_cpu_seconds) - heard_cpu)); then echo "its console was silent for $BOOT_SILENCE_SECONDS s"
    elif ((SECONDS - started >= BOOT_SECONDS)); then echo "it did not answer in $BOOT_SECONDS s"
    else sleep 0.5; continue; fi
    return 1
  done
}

# The emulated CPU now and then fails a boot that works the next time.
await_boot() {
  local attempt fault
  for ((attempt = 1; ; attempt++)); do
    sleep 1
    # Otherwise ssh would reach whatever else holds the port.
    running qemu || fail "QEMU did not start: $(tail -n 3 "$RUN/qemu.log")"
    fault=$(watch_boot) && return
    stop qemu; rm -f "$RUN/ssh"
    ((attempt < BOOT_ATTEMPTS)) || fail "the node failed to boot $attempt times ($fault); its console is in $RUN/qemu.log"
    say "the node failed to boot ($fault), so it boots again"
    boot "$DISK_ORDER"
  done
}

finish_boot() {
  await_boot
  # ssh can answer while udev is still loading the driver, and a mount then finds no such device.
  await "the shared folder" guest 'mountpoint -q /host || mount -t 9p -o trans=virtio,msize=512000 host /host'
  if [[ -d $LAB/host/modules-${LAB_KERNEL:-debian} ]]; then
    guest "mount --bind /host/modules-$LAB_KERNEL /usr/lib/modules; udevadm trigger --action=add --subsystem-match=pci"
  fi
}

# Unpacking is slow on an emulated CPU, so the disk is saved afterwards and later boots start from that.
load_base_images() {
  [[ -f $LAB/warm.qcow2 ]] && return
  say "loading the base images, once"
  await containerd guest ctr version
  ln -f "$LAB/base.tar" "$LAB/host/base.tar"
  guest 'set -e; for image in /images/*.tar /host/base.tar; do ctr -n k8s.io images import $image; done
    systemctl stop containerd; sync' >/dev/null
  rm "$LAB/host/base.tar"
  qmp stop; cp "$RUN/root.qcow2" "$LAB/warm.part"; qmp cont
  mv "$LAB/warm.part" "$LAB/warm.qcow2"
  guest systemctl start containerd
}

join() {
  tar -C "$RUN" -c ca.crt kubeconfig | guest 'tar -C /etc/kubernetes -x
    ip address add 10.96.0.1/32 dev lo; ip route add default via 10.0.2.2 || true
    sysctl -q net.ipv4.ip_forward=1'
  "${SSH[@]}" -O forward -R 127.0.0.1:6443:127.0.0.1:6443 -R 10.96.0.1:443:127.0.0.1:6443 $NODE
  start_kubelet
  kubectl taint node localhost node.kubernetes.io/not-ready- >/dev/null 2>&1 || true
}

start_kubelet() {
  guest systemctl start kubelet
  await "the kubelet" guest curl -fs http://127.0.0.1:10248/healthz
  await "the node to be ready" kubectl wait --for condition=Ready node/localhost
}

# Disks keep their contents. With --swap-disks, vdb and vdc trade names and device numbers until the next reboot.
reboot_guest() {
  guest 'systemctl stop kubelet; sync; systemctl poweroff --force' || true
  await "the node to power off" stopped qemu
  rm -f "$RUN/ssh" "$RUN/variant"
  boot "$1"; finish_boot; remount_kubelet_folder; join
  echo "$(variant)$1" >"$RUN/variant"
}

set_kubelet() {
  touch "$RUN/kubelet-changed"
  guest bash -s "$1" "$2" <"$HERE/sh/set-kubelet.sh"
  start_kubelet
  [[ $1$2 != systemd ]] || rm "$RUN/kubelet-changed"
}

disk_add() {
  truncate -s 1G "$RUN/hot-$1.img"
  qmp blockdev-add "{\"driver\": \"raw\", \"node-name\": \"hot-$1\", \"file\": {\"driver\": \"file\", \"filename\": \"hot-$1.img\"}}"
  qmp device_add "{\"driver\": \"virtio-blk-pci\", \"id\": \"dev-$1\", \"drive\": \"hot-$1\", \"serial\": \"$1\"}"
  await "the new disk" guest test -e "/dev/disk/by-id/virtio-$1"
  basename "$(guest realpath "/dev/disk/by-id/virtio-$1")"
}

disk_remove() {
  qmp device_del "{\"id\": \"dev-$1\"}"
  await "the disk to go" qmp blockdev-del "{\"node-name\": \"hot-$1\"}"
  rm "$RUN/hot-$1.img"
}
