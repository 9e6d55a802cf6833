name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    permissions:
      contents: write # the release and its files
      packages: write # the image, the chart and their signatures
      id-token: write # keyless signing
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - name: Check that the tag is the chart's version
        run: test "$GITHUB_REF_NAME" = "v$(make --silent version)"
      - run: echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_ENV"
      - run: make dist scan
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - run: make publish sign
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/holdfast* dist/install.yaml dist/checksums.txt*
        env:
          GH_TOKEN: ${{ github.token }}
