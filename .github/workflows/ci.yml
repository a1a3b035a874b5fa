name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Cache the programs that the tests fetch
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/driftmend/programs
            ~/.cache/driftmend/test-tools
          key: programs-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('daemon/driftmend/programs/catalog.py', 'tests/support/tools.py') }}
      - run: .ci/run

  range:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - python: "3.14"
            options: --oldest-kubernetes --newest-python
          - python: "3.11"
            options: --lowest-dependencies
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Cache the programs that the tests fetch
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/driftmend/programs
            ~/.cache/driftmend/test-tools
          key: range-${{ matrix.python }}-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('daemon/driftmend/programs/catalog.py', 'tests/support/tools.py') }}
      - run: scripts/test-range ${{ matrix.options }}
