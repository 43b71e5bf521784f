name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      # As root, since it installs Debian packages and makes network namespaces.
      - name: Lint, types, tests and installs
        run: |
          sudo --set-home git config --global --add safe.directory '*'
          sudo --set-home env "PATH=$PATH" CI=true .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Tests that need Linux skip themselves.
          - os: macos-14
            tests: ""
          # Windows has no signals, by which most other tests stop, pause and kill processes.
          - os: windows-2022
            tests: /src/ tests/plans tests/design tests/sql tests/packaging tests/clients/load tests/clients/dump
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci --ignore-scripts
      - run: npm run build
      - name: The demo runs
        run: node dist/cli/src/main.js demo --rows 200000
      - run: npx vitest run ${{ matrix.tests }}

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - name: The demo runs
        run: docker compose up --build --exit-code-from demo
      - name: New containers find the data
        shell: bash
        run: |
          docker compose down
          docker compose up --exit-code-from demo | tee second-run.log
          grep -q 'click already has rows' second-run.log
      - if: always()
        run: docker compose down --volumes
