name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.15-bookworm
      # The grader's tests create namespaces, which Docker's default profile forbids.
      # The Hub's tests create cgroups, which needs the host's cgroup namespace.
      options: --privileged --cgroupns=host
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: bash .ci/run
