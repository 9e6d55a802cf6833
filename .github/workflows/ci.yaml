name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # test includes `ct lint`, and e2e includes `ct install`. Docker answers here, so e2e runs on kind.
        targets: [lint verify, test, race, e2e, vulncheck]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # The runner comes with MySQL, whose profile would also confine the mysqld of kind's pods.
      - name: Unload the AppArmor profile of mysqld
        if: matrix.targets == 'e2e'
        run: |
          if sudo grep -qs '^/usr/sbin/mysqld ' /sys/kernel/security/apparmor/profiles; then
            sudo apparmor_parser --remove /etc/apparmor.d/usr.sbin.mysqld
          fi
      - run: make ${{ matrix.targets }}

  dockerfile:
    name: docker build, without BuildKit
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag holdfast .
        env:
          DOCKER_BUILDKIT: "0"
      - run: docker run --rm --entrypoint holdfast holdfast --version
