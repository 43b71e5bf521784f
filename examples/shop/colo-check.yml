# A GitHub Actions workflow: copy it to .github/workflows/ of a project that has colodb in its package.json, and put
# in your own paths. It fails a pull request that makes a join, the bytes or the skew worse than on its base branch.
name: Joins stay local

on: pull_request

permissions:
  contents: read

jobs:
  colo-check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - run: node examples/shop/make-data.js shop-data
      # The base branch may fail its own check, and that is still a baseline.
      - run: >-
          npx --no -- colo check --schema base/examples/shop/schema.sql --queries base/examples/shop/queries.sql
          --data shop-data --json > base.json || test -s base.json
      - run: >-
          npx --no -- colo check --schema examples/shop/schema.sql --queries examples/shop/queries.sql
          --data shop-data --baseline base.json --max-skew 2 --markdown "$GITHUB_STEP_SUMMARY" --junit colo-check.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: colo-check
          path: colo-check.xml
