# Container images, made without a registry.

# image NAME DIR ENTRYPOINT_JSON: a one-layer image archive of DIR, on standard output.
image() {
  local out; out=$(mktemp -d)
  tar -C "$2" -cf "$out/layer.tar" .
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],"Entrypoint":%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$3" "$(sha256sum <"$out/layer.tar" | cut -c1-64)" >"$out/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$1" >"$out/manifest.json"
  tar -C "$out" -c manifest.json config.json layer.tar; rm -rf "$out"
}

# Stands in for the Dockerfile's default base: the same Debian release with this machine's Node and npm.
# It already has the Dockerfile's packages, so the guest can keep this one large layer between builds.
build_base_image() {
  [[ -f $LAB/base.tar ]] && return
  say "building the base image"
  local tree=$LAB/base-tree
  rm -rf "$tree" "$LAB/warm.qcow2"
  bootstrap bookworm "$tree" --variant=apt --include=fio,lvm2,libatomic1 \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*'
  install -m755 "$(node -p process.execPath)" "$tree/usr/local/bin/node"
  mkdir -p "$tree/usr/local/lib/node_modules"
  cp -rL "$(dirname "$(realpath "$(command -v npm)")")/.." "$tree/usr/local/lib/node_modules/npm"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$tree/usr/local/bin/npm"
  image localhost/ioqos-base:lab "$tree" '[]' >"$LAB/base.part"
  rm -rf "$tree"; mv "$LAB/base.part" "$LAB/base.tar"
}
