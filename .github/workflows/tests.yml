name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        # No runner has a card. The adapters are lavapipe, a virtual Metal device and WARP.
        include:
          - { os: ubuntu-latest, python: "3.11", command: .ci/run }
          - { os: macos-latest, python: "3.13", command: python tools/test -q }
          - { os: windows-latest, python: "3.12", command: python tools/test -q }
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Get micromamba, with which tools/test installs a current lavapipe
        if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Keep lavapipe and naga-cli between runs
        if: runner.os == 'Linux'
        uses: actions/cache@v4
        with:
          path: ~/.cache/wyn-*
          key: tools-${{ hashFiles('tools/environment.py') }}
      - run: ${{ matrix.command }}
        shell: bash
