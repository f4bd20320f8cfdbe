name: Release gate

on:
  workflow_dispatch:
    inputs:
      baseline:
        description: The package to compare with.
        type: string
        default: stable
      candidate:
        description: The package to decide on, such as nightly:20270101.
        type: string
        required: true
      suites:
        description: Suite names, with spaces between them.
        type: string
        default: full benchmarks
  # The inputs mean what they do in matmul.yml, where the candidate is `iree`.
  workflow_call:
    inputs:
      baseline: {type: string, default: stable}
      candidate: {type: string, default: nightly}
      wheels-artifact: {type: string, default: ""}
      suites: {type: string, default: full benchmarks}
      suites-from: {type: string, default: ""}
      runners: {type: string, default: ""}
      runs-on: {type: string, default: ""}
      shards: {type: string, default: ""}
      name: {type: string, default: gate}
    secrets:
      IREE_TOKEN: {required: false}
      MATGATE_TOKEN: {required: false}
    outputs:
      verdict:
        description: pass, block or inconclusive. Only pass leaves the job green.
        value: ${{ jobs.gate.outputs.verdict || 'inconclusive' }}

permissions:
  contents: read

jobs:
  gate:
    name: gate
    uses: ./.github/workflows/matmul.yml
    with:
      name: ${{ inputs.name || 'gate' }}
      baseline: ${{ inputs.baseline || 'stable' }} # Without one it would be no gate.
      iree: ${{ inputs.candidate || 'nightly' }}
      wheels-artifact: ${{ inputs.wheels-artifact }}
      suites: ${{ inputs.suites || 'full benchmarks' }}
      suites-from: ${{ inputs.suites-from }}
      runners: ${{ inputs.runners || vars.MATGATE_RUNNERS }}
      runs-on: ${{ inputs.runs-on || vars.MATGATE_RUNS_ON }}
      shards: ${{ inputs.shards || vars.MATGATE_SHARDS }}
    secrets:
      IREE_TOKEN: ${{ secrets.IREE_TOKEN }}
      MATGATE_TOKEN: ${{ secrets.MATGATE_TOKEN }}
