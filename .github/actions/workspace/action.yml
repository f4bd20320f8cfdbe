name: workspace
description: Fills work/, where a job of matmul.yml runs, with the caller's files, its wheels and the plan.

inputs:
  wheels-artifact:
    description: An artifact of IREE wheels, if the job needs one.
    default: ""
  plan-artifact:
    description: The plan's artifact, once there is one.
    default: ""

runs:
  using: composite
  steps:
    # This also removes what an earlier job left on a self-hosted machine.
    - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      with:
        path: work
        persist-credentials: false
    - uses: ./matgate/.github/actions/nox
    - if: inputs.wheels-artifact != ''
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ inputs.wheels-artifact }}
        path: work/matgate-wheels
    - if: inputs.plan-artifact != ''
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ inputs.plan-artifact }}
        path: work/matgate-out
