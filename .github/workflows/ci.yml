name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  tests:
    name: tests
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/nox
        with:
          python-version: "3.14"
      - uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: ~/.cache/uv
          key: uv-${{ runner.os }}-${{ hashFiles('pyproject.toml') }}
      - name: Install a software Vulkan device and an emulator
        if: ${{ !env.ACT }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends mesa-vulkan-drivers libvulkan1 qemu-user libstdc++6-arm64-cross
      - run: nox -s tests -- --junitxml=matgate-out/tests.xml
        env:
          MATGATE_REQUIRE_BROWSER: "1"
          MATGATE_REQUIRE_DEVICES: "1"
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: tests-junit
          path: matgate-out/tests.xml
          overwrite: true

  lint:
    name: lint
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/nox
        with:
          python-version: "3.14"
      - name: Install actionlint
        run: |
          conda create --yes --quiet --prefix "$RUNNER_TEMP/lint" --override-channels -c conda-forge actionlint=1.7.12
          echo "$RUNNER_TEMP/lint/bin" >> "$GITHUB_PATH"
      - run: nox -s lint lint-workflows

  # As another repository calls it, on hosted machines only.
  smoke:
    name: smoke
    uses: ./.github/workflows/matmul.yml
    with:
      runs-on: '{"cpu": "ubuntu-24.04", "vulkan": "ubuntu-24.04"}'
