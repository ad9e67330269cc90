# Finds or installs the programs that the lab runs.

KUBERNETES=1.34

# need PROGRAM:PACKAGE...: installs the Debian packages of the missing programs.
need() {
  local packages=()
  for pair; do command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}"); done
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}"
}

install_packages() {
  [[ $EUID == 0 ]] && command -v apt-get >/dev/null || fail "install these Debian packages, or run as root on Debian: $*"
  say "installing $*"
  mkdir -p "$LAB"
  # One unreachable third-party source fails the update, yet Debian's own lists are there.
  apt-get update >>"$LAB/build.log" 2>&1 || true
  # Debian starts a server when it installs it, unless this hook says no.
  local hook=/usr/sbin/policy-rc.d status=0
  if [[ -e $hook ]]; then hook=; else printf '#!/bin/sh\nexit 101\n' >$hook; chmod +x $hook; fi
  (DEBIAN_FRONTEND=noninteractive logged build.log apt-get install -y --no-install-recommends "$@") || status=$?
  [[ -z $hook ]] || rm $hook
  return $status
}

has_kubernetes_version() {
  local ask=(--version)
  [[ $1 != kubectl ]] || ask=(version --client)
  [[ $(PATH=$USER_PATH KUBECONFIG=/dev/null "$1" "${ask[@]}" 2>/dev/null) == *"v$KUBERNETES."* ]]
}

need_kubernetes() {
  need etcd:etcd-server openssl:openssl
  [[ -x $LAB/k8s/bin/kubectl ]] && return
  local programs=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl) missing=()
  for program in "${programs[@]}"; do has_kubernetes_version "$program" || missing+=("$program"); done
  mkdir -p "$LAB"; rm -rf "$LAB/k8s"
  if ((${#missing[@]} == 0)); then
    mkdir -p "$LAB/k8s/bin"
    for program in "${programs[@]}"; do ln -s "$(PATH=$USER_PATH command -v "$program")" "$LAB/k8s/bin/"; done
  elif command -v micromamba >/dev/null; then
    say "installing Kubernetes $KUBERNETES from conda-forge"
    logged build.log micromamba create -y -p "$LAB/k8s" -c conda-forge kubernetes-{server,node,client}=$KUBERNETES
  else
    fail "PATH lacks version $KUBERNETES of ${missing[*]}. Add them, or install micromamba and the lab fetches them."
  fi
}

debian_mirror() {
  [[ -z ${LAB_MIRROR:-} ]] || { echo "$LAB_MIRROR"; return; }
  awk '/^URIs/{print $2; exit}' /etc/apt/sources.list.d/debian.sources 2>/dev/null || echo http://deb.debian.org/debian
}

# bootstrap SUITE DIR MMDEBSTRAP_FLAGS...
bootstrap() {
  logged build.log mmdebstrap --keyring=/usr/share/keyrings/debian-archive-keyring.gpg "${@:3}" "$1" "$2" "$(debian_mirror)"
}
