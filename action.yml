name: feataudit
description: Audit ML feature tables, and fail when the data breaks or leaks.

inputs:
  paths:
    description: Specs, or folders of specs, one a line.
    default: audits
  vars:
    description: A YAML mapping for the specs' var() templates.
    default: "{}"
  args:
    description: More options for `feataudit run`, separated by spaces.
    default: ""
  extras:
    description: Extras to install, separated by commas, such as `models,excel`.
    default: ""
  python-version:
    description: The Python that runs feataudit. The job's own Python is left as it is.
    default: "3.14"
  working-directory:
    description: Where to run.
    default: "."

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install feataudit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # With the job's environment left alone, a container would not find this Python's own library.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv --clear "$RUNNER_TEMP/feataudit"
        "$RUNNER_TEMP/feataudit/bin/pip" install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Run feataudit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PATHS: ${{ inputs.paths }}
        VARS: ${{ inputs.vars }}
        ARGS: ${{ inputs.args }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        IFS=$'\n' read -r -d '' -a paths <<< "$PATHS" || true
        IFS=$' \n' read -r -d '' -a args <<< "$ARGS" || true
        "$RUNNER_TEMP/feataudit/bin/feataudit" run --vars "$VARS" "${args[@]}" -- "${paths[@]}"
