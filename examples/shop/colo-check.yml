# A GitHub Actions workflow: copy it to .github/workflows/ of a project that has colodb in its package.json, and put
# in your own paths. On the shop's schema it fails, until the mistake there is mended.
name: Joins stay local

on: [push, pull_request]

permissions:
  contents: read

jobs:
  colo-check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - run: node examples/shop/make-data.js shop-data
      - run: >-
          npx --no -- colo check --schema examples/shop/schema.sql --queries examples/shop/queries.sql
          --data shop-data --junit colo-check.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: colo-check
          path: colo-check.xml
