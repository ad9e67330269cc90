# Runs in the guest: set-kubelet.sh DRIVER [CGROUP_ROOT]. Ends every container and leaves the kubelet stopped, with its new config.
set -eu
driver=$1 root=${2:-}
config=/etc/kubernetes/kubelet.yaml dropin=/etc/systemd/system/kubelet.service.d
old_root=$(sed -n 's/^cgroupRoot: //p' $config)

systemctl stop kubelet
for task in $(ctr -n k8s.io tasks ls -q); do ctr -n k8s.io tasks rm -f "$task" >/dev/null 2>&1 || true; done
systemctl stop containerd
for tree in /kubepods $old_root; do
  systemctl stop "${tree#/}.slice" || true
  find "/sys/fs/cgroup$tree" "/sys/fs/cgroup$tree.slice" -depth -type d -delete 2>/dev/null || true
done

sed -i "/^cgroupRoot:/d; s/^cgroupDriver:.*/cgroupDriver: $driver/" $config
sed -i "s/SystemdCgroup = .*/SystemdCgroup = $([ "$driver" = systemd ] && echo true || echo false)/" /etc/containerd/config.toml
rm -rf $dropin
if [ -n "$root" ]; then
  echo "cgroupRoot: $root" >>$config
  # The kubelet wants its root to exist, with every controller.
  folder=/sys/fs/cgroup$root$([ "$driver" = cgroupfs ] || echo .slice)
  mkdir -p $dropin
  cat >$dropin/root.conf <<UNIT
[Service]
Delegate=yes
ExecStartPre=/bin/sh -c 'mkdir -p $folder; echo +cpu +cpuset +io +memory +hugetlb +pids >/sys/fs/cgroup/cgroup.subtree_control'
UNIT
fi
systemctl daemon-reload
systemctl start containerd
