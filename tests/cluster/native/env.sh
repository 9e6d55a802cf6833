# Sourced by every script of the native cluster.
source "$(dirname "${BASH_SOURCE[0]}")/../env.sh"

STATE=$NATIVE_STATE
CLUSTER_CIDR=10.244.0.0/16
SERVICE_CIDR=10.96.0.0/16
CONTROL_PLANE_IP=10.244.0.1
REGISTRY=localhost:5000
# Debian's packages that would start a service if they were installed are unpacked here instead.
DEBS=$TOOLS/debian
export KUBECONFIG=$STATE/admin.conf PATH=$DEBS/usr/bin:$DEBS/usr/sbin:$TOOLS/coredns/bin:$PATH:/usr/sbin:/sbin

# use_node N makes all that follows act on a node: 0 is the control plane's, and the workers count from 1. A node's
# name is also that of its network namespace and its cgroup.
use_node() {
  NODE=$HOLDFAST_CLUSTER_NAME NODE_DIR=$STATE
  if (($1)); then NODE+=-$1 NODE_DIR+=/workers/$1; fi
  NODE_IP=10.244.$1.1 POD_CIDR=10.244.$1.0/24 CONTAINERD=$NODE_DIR/containerd.sock
  # nsenter, as `ip netns exec` remounts /sys and so hides the cgroups from the kubelet. Nothing
  # outside can be reached from here, so a proxy would only be in the way.
  ENTER=(nsenter "--net=/run/netns/$NODE" env 'NO_PROXY=*' 'no_proxy=*')
}
use_node 0

# workers prints the number of each worker.
workers() { ls "$STATE/workers" 2>/dev/null || true; }

nodes_with_pods() { workers | grep . || echo 0; }

# cgroups prints the node's directory in each hierarchy of cgroup v1, or in the one of v2.
cgroups() { awk -v node="$NODE" '$3 ~ /^cgroup2?$/ && $2 ~ /^\/sys\/fs\/cgroup/ {print $2 "/" node}' /proc/mounts; }

inside() { "${ENTER[@]}" "$@"; }

ctr() { command ctr --address "$CONTAINERD" --namespace k8s.io "$@"; }

# daemon NAME CMD... starts a process that outlives the script. $NODE_DIR/run/NAME starts it again.
daemon() {
  local name=$1
  {
    echo '#!/usr/bin/env bash'
    # It must not keep its starter's files open, such as a lock.
    echo 'for fd in /proc/$$/fd/*; do fd=${fd##*/}; ((fd < 3 || fd == 255)) || exec {fd}>&-; done'
    printf 'cd /\nPATH=%q setsid ' "$PATH"
    printf '%q ' "${ENTER[@]}" "${@:2}"
    printf '>>%q 2>&1 </dev/null &\necho $! >%q\n' "$NODE_DIR/log/$name.log" "$NODE_DIR/pid/$name"
  } >"$NODE_DIR/run/$name"
  chmod +x "$NODE_DIR/run/$name"
  "$NODE_DIR/run/$name"
}

# await NAME CMD... waits for a command to succeed, and shows that daemon's log if it never does.
await() {
  local name=$1 deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "$(<"$NODE_DIR/pid/$name")" 2>/dev/null; then
      tail -n 20 "$NODE_DIR/log/$name.log" >&2
      die "$name did not start; its log is $NODE_DIR/log/$name.log"
    fi
    sleep 0.2
  done
}
