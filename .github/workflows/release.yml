name: Release

# A tag such as v0.1.0 builds and publishes. Started by hand, it only builds.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.95.0"

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: ${{ env.RUST_VERSION }}
      - name: The tag is the package's version
        if: github.ref_type == 'tag'
        run: test -f "dist/forkflush-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-sdist
          path: dist
      - run: cargo xtask notices
      - uses: actions/upload-artifact@v4
        with:
          name: notices
          path: LICENSE-CRATES

  wheel:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      # Embedded files must have the same bytes on every system.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: notices
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      # The container in which Linux wheels are built has no npm.
      - name: Fetch clang for the wheel
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' host/runtimes/bundled/clang.toml)
          npm pack --ignore-scripts --pack-destination python "@yowasp/clang@$version"
      - uses: PyO3/maturin-action@v1
        env:
          FORKFLUSH_ARCHIVES: .
        with:
          docker-options: -e FORKFLUSH_ARCHIVES
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist
          rust-toolchain: ${{ env.RUST_VERSION }}
      - name: Test the wheel
        env:
          FORKFLUSH_CACHE: ${{ runner.temp }}/cache
        run: |
          python -m pip install pytest dist/*.whl
          forkflush run circle-packing --policy single --budget 2turns
          forkflush exec -- sh -c 'echo "int main() {}" > a.cpp && c++ a.cpp && ./a.out'
          python -m pytest tests/python/test_{sandbox,async_sandbox,install,process,examples}.py
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.target }}
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [sdist, wheel]
    runs-on: ubuntu-24.04
    # Name this environment and this file as the project's trusted publisher.
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
