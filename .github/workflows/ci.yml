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
