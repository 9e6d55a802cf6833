# Sourced by the scripts that make images, which they do with tar alone.
source "$(dirname "${BASH_SOURCE[0]}")/../env.sh"

IMAGES_SRC=$CLUSTER_SRC/native/images
LAYERS=$TOOLS/layers
IMAGE_PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
umask 022
mkdir -p "$LAYERS"
WORK=$(mktemp -d "$LAYERS/.work-XXXXXX")
trap 'rm -rf --one-file-system "$WORK"' EXIT

digest() { sha256sum | cut -d' ' -f1; }

# pack DIR LAYER writes a directory as LAYER.tar and LAYER.digest. Equal files give an equal digest.
pack() {
  tar --create --directory "$1" --sort name --mtime @946684800 --numeric-owner . | tee "$2.tar" | digest >"$WORK/digest"
  mv "$WORK/digest" "$2.digest"
}

# layer NAME [ARG] prints the layer that layers/NAME fills a directory with. It is kept until that
# script, the files that it names or the pin of the tool with the layer's name changes.
layer() {
  local name=$1${2:-} key
  key=$(awk -v name="$name" '$1 == name' "$ROOT/tests/tools/versions" |
    cat - "$IMAGES_SRC/layers/$1"* "$IMAGES_SRC/libraries.sh" | digest)
  local path=$LAYERS/$name-${key:0:12}
  if [[ ! -f $path.digest ]]; then
    say "making the image layer $name"
    rm -f "$LAYERS/$name"-*
    mkdir "$WORK/$name"
    "$IMAGES_SRC/layers/$1" "$WORK/$name" "${@:2}" >&2 && pack "$WORK/$name" "$path" || exit
  fi
  echo "$path"
}

# import NAME CONFIG LAYER... gives the nodes an image, unless they have it. CONFIG is OCI's "config" object.
import() {
  local name=$1 config=$2 path ids='' files='' members=()
  for path in "${@:3}"; do
    ids+=",\"sha256:$(<"$path.digest")\"" files+=",\"${path##*/}.tar\""
    members+=(--directory "${path%/*}" "${path##*/}.tar")
  done
  printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":[%s]}}' \
    "$(dpkg --print-architecture)" "$config" "${ids#,}" >"$WORK/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":[%s]}]' "$name" "${files#,}" >"$WORK/manifest.json"

  local id number
  id=$(cat "$WORK"/{config,manifest}.json | digest)
  for number in $(nodes_with_pods); do
    use_node "$number"
    [[ -f $NODE_DIR/images/$id ]] && continue
    tar --create --directory "$WORK" manifest.json config.json "${members[@]}" | quietly ctr images import -
    mkdir -p "$NODE_DIR/images"
    touch "$NODE_DIR/images/$id"
  done
}
