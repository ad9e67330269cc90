# Messages, waiting, and the lab's background processes. Each runs in $RUN, with a .pid and a .log file there.

say() { echo "lab: $*" >&2; }
fail() { say "$@"; exit 1; }

# logged FILE COMMAND...: runs a long step quietly, and shows the end of its log if it fails.
logged() {
  local log=$LAB/$1; shift
  "$@" >>"$log" 2>&1 || { tail -n 30 "$log" >&2; fail "$1 failed; its log is $log"; }
}

await() {
  local what=$1 deadline=$((SECONDS + 300)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { tail -n 8 "$RUN"/*.log >&2; fail "gave up waiting for $what; logs are in $RUN"; }
    sleep 0.5
  done
}

spawn() {
  local name=$1; shift
  cd "$RUN"
  setsid "$@" </dev/null >>"$name.log" 2>&1 &
  echo $! >"$name.pid"
}

# The working folder tells our process from a stranger that was given the same number.
running() { [[ -f $RUN/$1.pid && $(readlink "/proc/$(<"$RUN/$1.pid")/cwd") == "$(realpath "$RUN")" ]]; }
stopped() { ! running "$1"; }

stop() {
  if running "$1"; then kill -9 "$(<"$RUN/$1.pid")"; await "$1 to end" stopped "$1"; fi
  rm -f "$RUN/$1.pid"
}

down() {
  for name in qemu scheduler controllers apiserver etcd; do stop $name; done
  rm -rf "$RUN"
}
