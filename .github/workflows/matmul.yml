# The reusable workflow. `matgate plan` decides what each job does: see docs/workflows.md.
name: Matmul

on:
  workflow_call:
    inputs:
      iree:
        description: The package to test, such as stable, 3.14.0, nightly or dev:COMMIT.
        type: string
        default: stable
      wheels-artifact:
        description: An artifact of this run with IREE's two wheels at its top, to test instead.
        type: string
        default: ""
      baseline:
        description: A package to compare with. It makes the run a release gate.
        type: string
        default: ""
      against:
        description: Outside a gate, a package to time each benchmark in pairs with. The report plots the ratio.
        type: string
        default: ""
      suites:
        description: Suite names, or paths in the calling repository, with spaces between them.
        type: string
        default: smoke
      suites-from:
        description: Another suites folder, as a path in the calling repository or GIT_URL[@REF].
        type: string
        default: ""
      runners:
        description: Runner labels, with spaces between them. By default every runner file.
        type: string
        default: ""
      runs-on:
        description: JSON from runners to runs-on labels. Others are only compiled. By default cpu is hosted.
        type: string
        default: ""
      shards:
        description: Jobs for each runner. By default as many as the suites' size calls for.
        type: string
        default: ""
      history-artifact:
        description: An artifact of this run that holds NAME/history.json from the report before.
        type: string
        default: ""
      name:
        description: Starts the artifacts' names. Each call in one run needs its own.
        type: string
        default: matmul
    secrets:
      IREE_TOKEN:
        description: Reads IREE's Actions artifacts, for dev packages. By default the run's own token.
        required: false
      MATGATE_TOKEN:
        description: Reads this repository's contents, where it is private and the caller is another.
        required: false
    outputs:
      verdict:
        description: pass, inconclusive, or else fail (block, with a baseline).
        value: ${{ jobs.report.outputs.verdict || 'inconclusive' }}

permissions:
  contents: read

concurrency:
  group: matgate-${{ inputs.name }}-${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash
    working-directory: work

env:
  MATGATE_CACHE: ${{ github.workspace }}/matgate-cache

jobs:
  plan:
    name: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      compiling: ${{ steps.plan.outputs.compiling }}
      device: ${{ steps.plan.outputs.device }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          token: ${{ secrets.MATGATE_TOKEN || github.token }}
          path: matgate
          persist-credentials: false
      - uses: ./matgate/.github/actions/workspace
        with:
          wheels-artifact: ${{ inputs.wheels-artifact }}
      - if: inputs.history-artifact != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ inputs.history-artifact }}
          path: work/matgate-out/history
      - id: plan
        run: nox -f ../matgate/noxfile.py -s plan
        env:
          MATGATE_IREE: ${{ inputs.wheels-artifact && 'matgate-wheels' || inputs.iree }}
          MATGATE_PLAN_BASELINE: ${{ inputs.baseline }}
          MATGATE_PLAN_AGAINST: ${{ inputs.against }}
          MATGATE_PLAN_SUITES: ${{ inputs.suites }}
          MATGATE_PLAN_SOURCE: ${{ inputs.suites-from }}
          MATGATE_PLAN_RUNNERS: ${{ inputs.runners }}
          MATGATE_PLAN_RUNS_ON: ${{ inputs.runs-on }}
          MATGATE_PLAN_SHARDS: ${{ inputs.shards }}
          MATGATE_PLAN_NAME: ${{ inputs.name }}
          MATGATE_GITHUB_TOKEN: ${{ secrets.IREE_TOKEN || github.token }}
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ inputs.name }}-plan
          path: work/matgate-out
          if-no-files-found: error
          overwrite: true

  # Runs a CPU's cases, builds a GPU's bundle, or only compiles.
  compiling:
    name: ${{ matrix.job }}
    needs: plan
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.compiling) }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          token: ${{ secrets.MATGATE_TOKEN || github.token }}
          path: matgate
          persist-credentials: false
      - uses: ./matgate/.github/actions/workspace
        with:
          wheels-artifact: ${{ inputs.wheels-artifact }}
          plan-artifact: ${{ inputs.name }}-plan
      - if: matrix.cached
        uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: matgate-cache/compiled
          key: matgate-${{ matrix.job }}-${{ job.workflow_sha }}-${{ hashFiles('work/matgate-out/plan.json') }}
      - run: nox -f ../matgate/noxfile.py -s job -- "$JOB"
        env:
          JOB: ${{ matrix.job }}
          MATGATE_GITHUB_TOKEN: ${{ secrets.IREE_TOKEN || github.token }}
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ inputs.name }}-${{ matrix.makes }}-${{ matrix.job }}
          path: work/matgate-out/job-${{ matrix.makes }}
          if-no-files-found: error
          overwrite: true

  # Runs a bundle. Each shard gets its chance, even when another's build failed.
  device:
    name: ${{ matrix.job }}
    needs: [plan, compiling]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.device != '[]' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.device) }}
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          token: ${{ secrets.MATGATE_TOKEN || github.token }}
          path: matgate
          persist-credentials: false
      - uses: ./matgate/.github/actions/workspace
        with:
          wheels-artifact: ${{ inputs.wheels-artifact }}
          plan-artifact: ${{ inputs.name }}-plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ inputs.name }}-bundles-${{ matrix.built_by }}
          path: work/matgate-out/job-bundles
      # A hosted machine has no GPU, so a bundle that is sent there is for Mesa's software device.
      - if: runner.environment == 'github-hosted' && !env.ACT
        run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends mesa-vulkan-drivers libvulkan1
      - run: nox -f ../matgate/noxfile.py -s job -- "$JOB"
        env:
          JOB: ${{ matrix.job }}
          MATGATE_GITHUB_TOKEN: ${{ secrets.IREE_TOKEN || github.token }}
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ inputs.name }}-results-${{ matrix.job }}
          path: work/matgate-out/job-results
          if-no-files-found: error
          overwrite: true

  # Its status is the verdict. It runs whatever became of the jobs above, and notices what they lost.
  report:
    name: report
    needs: [plan, compiling, device]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      verdict: ${{ steps.report.outputs.verdict }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          token: ${{ secrets.MATGATE_TOKEN || github.token }}
          path: matgate
          persist-credentials: false
      - uses: ./matgate/.github/actions/workspace
        with:
          plan-artifact: ${{ inputs.name }}-plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ inputs.name }}-results-*
          merge-multiple: true
          path: work/matgate-out/job-results
      - id: report
        run: nox -f ../matgate/noxfile.py -s job -- report
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ inputs.name }}-report
          path: work/matgate-out/report
          if-no-files-found: error
          overwrite: true
