name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make network namespaces, and a tap to the guest.
      options: --privileged
    env:
      XDG_CACHE_HOME: /cache
      CCACHE_DIR: /cache/ccache
    steps:
      - name: Install git, for the checkout
        run: apt-get update -qq && apt-get install -qq --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: /cache
          key: ci-${{ github.sha }}
          restore-keys: ci-
      - run: .ci/run
