# Copy this file to .github/workflows/npucheck.yml. docs/ci.md explains it.
name: npucheck

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PACKAGES: >-
    qemu-system-arm gcc-arm-none-eabi libnewlib-arm-none-eabi
    qemu-system-misc gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf
    clang-19 lld-19 libclang-rt-19-dev

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        session: [lint, types, tests, crosscheck, lowest]
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - if: matrix.session == 'tests'
        run: apt-get update && echo "$PACKAGES chromium" | xargs apt-get install -y --no-install-recommends
      - run: pip install nox
      - run: nox -s ${{ matrix.session }}

  conformance:
    strategy:
      fail-fast: false
      matrix:
        target: [sim, qemu-m33, qemu-m0, qemu-m3, qemu-m4, qemu-m55, qemu-rv32, sim-clang, qemu-m55-clang, qemu-rv32-clang]
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
      # The container's user does not own the checkout, and the report names its revision.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: matrix.target != 'sim'
        run: apt-get update && echo "$PACKAGES" | xargs apt-get install -y --no-install-recommends
      - run: pip install nox
      - run: nox -s "conformance(target='$TARGET')" -- --out "reports/local/$TARGET"
      - if: ${{ !cancelled() }}
        run: cat "reports/local/$TARGET/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: run-${{ matrix.target }}
          path: reports/local/${{ matrix.target }}
          include-hidden-files: true

  # The recipe for a project of your own: only what is worse than before fails it.
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 30
    steps:
      # A pull request is checked out as a merge, and HEAD^ is the branch that it goes into.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          submodules: recursive
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update && echo "$PACKAGES" | xargs apt-get install -y --no-install-recommends
      - run: pip install .
      - run: npucheck run --config docs/examples/quantize --target qemu-m33 --against HEAD^ --out results
      - if: ${{ !cancelled() }}
        run: cat results/summary.md >> "$GITHUB_STEP_SUMMARY"

  publish:
    # A failing run is published too, so that the site never shows an older, greener result.
    if: ${{ !cancelled() && github.event_name == 'push' }}
    needs: conformance
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: pages
    permissions:
      contents: read
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v8
        with:
          pattern: run-*
          path: runs
      - run: pip install .
      - run: npucheck report runs/run-* --out site
      - run: python -m tools.allure_site runs/run-qemu-m33/allure-results site/allure
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v5
