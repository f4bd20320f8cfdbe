name: Nightly

on:
  schedule:
    - cron: "23 16 * * *" # IREE starts its build at 05:00 UTC, and its wheels can come as late as 15:00.
  workflow_dispatch:
    inputs:
      channels:
        description: A JSON list of channels or versions. By default nightly, dev and stable.
        type: string

permissions:
  contents: read

# One at a time, since each run builds on the history that the last one left.
concurrency:
  group: nightly

jobs:
  recall:
    name: fetch the history
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      channels: ${{ steps.channels.outputs.channels }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true # To fetch the history's branch.
      - uses: ./.github/actions/nox
      - id: channels
        run: python .github/scripts/channels.py >> "$GITHUB_OUTPUT"
        env:
          CHANNELS: ${{ inputs.channels }}
      - run: nox -s history -- pull matgate-out/history
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: history
          path: matgate-out/history
          if-no-files-found: error
          overwrite: true

  test:
    name: ${{ matrix.channel }}
    needs: recall
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.recall.outputs.channels) }}
    uses: ./.github/workflows/matmul.yml
    with:
      name: ${{ matrix.name }}
      iree: ${{ matrix.channel }}
      against: stable
      suites: ${{ vars.MATGATE_SUITES || 'full benchmarks' }}
      runners: ${{ vars.MATGATE_RUNNERS }}
      runs-on: ${{ vars.MATGATE_RUNS_ON }}
      shards: ${{ vars.MATGATE_SHARDS }}
      history-artifact: history
    secrets:
      IREE_TOKEN: ${{ secrets.IREE_TOKEN }}

  # The only job that may write, and it runs nothing of IREE's.
  remember:
    name: store the history
    needs: [recall, test]
    if: >-
      !cancelled() && needs.recall.result == 'success'
      && (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # To push the history's branch.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true
      - uses: ./.github/actions/nox
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: "*-report"
          merge-multiple: true
          path: matgate-out/report
      - run: nox -s history -- push matgate-out/report
