# Sourced by .ci/release. Writes the image as an OCI archive with crane, which edits images only in a registry.

# push_image ARCH REFERENCE pushes what the Dockerfile's last stage describes.
push_image() {
  local dir=dist/work/image-$1 label=org.opencontainers.image
  build "linux/$1" "$dir/usr/local/bin" ./src/cmd/...
  sbom "$dir" "dist/holdfast-image_${VERSION}_linux_$1"
  pack "$dir" | gzip -n >"$dir.tar.gz"
  crane append --oci-empty-base --new_layer "$dir.tar.gz" --new_tag "$2"
  crane mutate "$2" --set-platform "linux/$1" \
    --entrypoint /usr/local/bin/holdfast-operator --user 65532:65532 --env PATH=/usr/local/bin \
    --label "$label.version=$VERSION,$label.licenses=Apache-2.0,$label.revision=$(git rev-parse HEAD)"
}

# pack_image writes an OCI layout with one entry, which is the index of all architectures.
# It runs in a subshell, whose end stops the temporary registry.
pack_image() (
  crane registry serve --address 127.0.0.1:0 &>dist/work/registry.log &
  server=$!
  trap 'kill $server' EXIT
  until grep -qs 'serving on port' dist/work/registry.log; do kill -0 $server && sleep 0.1 || exit; done
  port=$(sed -n 's/.*serving on port \([0-9]*\).*/\1/p' dist/work/registry.log)

  repository=127.0.0.1:$port/holdfast manifests=()
  for arch in $(architectures); do
    push_image "$arch" "$repository:$arch"
    manifests+=(--manifest "$repository:$arch")
  done
  crane index append "${manifests[@]}" --tag "$repository:all"
  crane pull --format oci "$repository:all" dist/work/oci
  # crane would record the temporary registry's address as the image's name.
  yq --inplace --output-format json ".manifests[0].annotations =
    {\"org.opencontainers.image.ref.name\": \"$VERSION\", \"io.containerd.image.name\": \"$image:$VERSION\"}" dist/work/oci/index.json
  pack dist/work/oci >"$oci_archive"
)
