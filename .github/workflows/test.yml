name: Test and package

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CONCLAVE_KEYRING: "off"

jobs:
  # The whole suite needs a POSIX shell, /proc and Xvfb.
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          cache: npm
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the tests' peers, and let Chromium start its sandbox
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq xvfb xauth nats-server
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm test
      - run: npm run test:release
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: failures-suite
          path: test-results

  # Each system, and the oldest Node that is promised, runs the portable tests and the main journey.
  system:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, node: "22.18" }
          - { os: macos-15, node: "24" }
          - { os: windows-2025, node: "24" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -y -qq xvfb xauth nats-server
      - run: npm run unit -- src/protocol src/model src/llm agents/agent_ examples/
      - run: npm run e2e -- e2e/journey.spec.ts
      - run: npm run package
        env:
          # The Mac app is signed ad hoc, so a pull request has no certificate to reach.
          CSC_FOR_PULL_REQUEST: "true"
      - if: runner.os == 'macOS'
        name: Check the signature
        run: codesign --verify --deep --strict release/mac*/Conclave.app
      - if: runner.os == 'Linux'
        name: Archive the app, since an artifact keeps no file modes
        run: tar -czf release/conclave-linux.tar.gz -C release linux-unpacked
      - uses: actions/upload-artifact@v4
        with:
          name: conclave-${{ matrix.os }}
          path: |
            release/*.tar.gz
            release/*.dmg
            release/*.exe
          if-no-files-found: error
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: failures-${{ matrix.os }}
          path: test-results
