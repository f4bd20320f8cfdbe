name: nox
description: Installs Python and nox.

inputs:
  python-version:
    description: The default is the only one for which IREE builds dev wheels.
    default: "3.11"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: ${{ inputs.python-version }}
    - run: python -m pip install --quiet "nox[uv]==2026.12.24"
      shell: bash
