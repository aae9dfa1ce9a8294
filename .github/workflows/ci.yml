---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  # A new ansible-core can break a commit that passed.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.target }} (ansible-core ${{ matrix.controller.core || 'newest' }})
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test, sanity, release-checks]
        controller:
          - {core: "2.18", python: "3.11"}
          - {core: "", python: "3.13"}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The last version is the default. The tests of host-side code find the other.
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.9
            ${{ matrix.controller.python }}
      - run: make ${{ matrix.target }} CORE=${{ matrix.controller.core }}
