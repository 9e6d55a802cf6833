# Sourced by every script of the local cluster.
set -euo pipefail

CLUSTER_SRC=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
ROOT=$(cd "$CLUSTER_SRC/../.." && pwd)
TOOLS=$("$ROOT/tests/tools/install" --dir)
export HOLDFAST_CLUSTER_NAME=${HOLDFAST_CLUSTER_NAME:-holdfast}
NATIVE_STATE=/var/lib/$HOLDFAST_CLUSTER_NAME-cluster
export PATH=$TOOLS/kubernetes/bin:$TOOLS/helm/bin:$PATH CGO_ENABLED=0

say() { echo "cluster: $*" >&2; }

die() {
  say "$@"
  exit 1
}

tools() { "$ROOT/tests/tools/install" "$@"; }

# quietly CMD... shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$* failed:"$'\n'"$output"
}
