name: taskgate
description: Refuse a change that breaks a test which passed before, and verify the task board's record.
branding:
  icon: check-square
  color: green

inputs:
  require-approval:
    description: Fail for a force, skipped run, retirement or eased setting that no other person has approved.
    default: "false"
  arguments:
    description: More arguments for `taskgate check`, separated by spaces, such as `--shard 1/4`.
    default: ""
  base:
    description: The commit to compare with. Found from the event if not set.
    default: ""

outputs:
  base:
    description: The commit that was compared with. Empty on the trunk's first push.
    value: ${{ steps.base.outputs.commit }}

runs:
  using: composite
  steps:
    # taskgate's Python stays off PATH, where the project's own must be found.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.15"
        update-environment: false

    - name: Install taskgate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ ! -x "$RUNNER_TEMP/taskgate/bin/taskgate" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/taskgate"
          "$RUNNER_TEMP/taskgate/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        fi

    - name: Find the base
      id: base
      shell: bash
      env:
        GIVEN: ${{ inputs.base || github.event.merge_group.base_sha }}
        BEFORE: ${{ github.event.before }}
        TRUNK: ${{ github.event.repository.default_branch }}
      run: |
        fetch() { git fetch --quiet --no-tags --no-recurse-submodules "$@"; }
        # verify reads every commit of the change. Approvals of commits, and forced pushes, are in notes.
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          fetch --unshallow origin "$(git rev-parse HEAD)"
        fi
        if [ -n "$(git ls-remote origin refs/notes/taskgate)" ]; then
          fetch origin +refs/notes/taskgate:refs/notes/taskgate
        fi
        target=${GITHUB_BASE_REF:-$TRUNK}
        on_trunk=false
        if [ -z "$GITHUB_BASE_REF" ] && [ "$GITHUB_REF" = "refs/heads/$TRUNK" ]; then
          on_trunk=true
        fi
        if [ -n "$GIVEN" ]; then
          from=$GIVEN
        elif [ "$on_trunk" = false ]; then
          fetch origin "+refs/heads/$target:refs/remotes/origin/$target"
          from=refs/remotes/origin/$target
        elif [ "$GITHUB_EVENT_NAME" != push ]; then
          from=$(git rev-parse --quiet --verify HEAD^ || true)
        elif [ -n "${BEFORE//0/}" ]; then
          from=$BEFORE
        else
          from=
        fi
        commit=
        if [ -n "$from" ]; then
          if ! git rev-parse --quiet --verify --end-of-options "$from^{commit}" >/dev/null; then
            fetch origin -- "$from"
            from=FETCH_HEAD
          fi
          commit=$(git merge-base HEAD "$from") || {
            echo "::error title=taskgate::This change shares no history with its base. Set the input 'base'."
            exit 1
          }
        fi
        echo "commit=$commit" >>"$GITHUB_OUTPUT"
        echo "on_trunk=$on_trunk" >>"$GITHUB_OUTPUT"

    - uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/taskgate-records
        key: taskgate-${{ runner.os }}-${{ github.job }}-${{ steps.base.outputs.commit }}
        restore-keys: taskgate-${{ runner.os }}-${{ github.job }}-

    - name: Check and verify
      shell: bash
      env:
        TASKGATE_CACHE_DIR: ${{ runner.temp }}/taskgate-records
        BASE: ${{ steps.base.outputs.commit }}
        ARGUMENTS: ${{ inputs.arguments }}
        REQUIRE_APPROVAL: ${{ inputs.require-approval }}
      run: |
        taskgate=$RUNNER_TEMP/taskgate/bin/taskgate
        case $REQUIRE_APPROVAL in
          true) approval=(--require-approval) ;;
          false) approval=() ;;
          *) echo "::error title=taskgate::require-approval must be true or false."; exit 2 ;;
        esac
        if [ -z "$BASE" ]; then
          echo "::warning title=Not verified::This is the trunk's first push, so there is nothing to compare with."
          exit
        fi
        read -r -a arguments <<<"${ARGUMENTS//$'\n'/ }"
        status=0
        # First, since tests may write in the working tree.
        "$taskgate" verify --base "$BASE" ${approval[@]+"${approval[@]}"} || status=$?
        "$taskgate" check --block --base "$BASE" ${arguments[@]+"${arguments[@]}"} || status=$?
        exit "$status"

    # A recorded pass is trusted, so only the trunk writes what pull requests read.
    - name: Record the trunk
      if: ${{ !cancelled() && steps.base.outputs.on_trunk == 'true' }}
      shell: bash
      env:
        TASKGATE_CACHE_DIR: ${{ runner.temp }}/taskgate-records
      run: |
        "$RUNNER_TEMP/taskgate/bin/taskgate" baseline --base HEAD ||
          echo "::warning title=taskgate::The trunk could not be recorded, so pull requests will run more tests."

    - uses: actions/cache/save@v5
      if: ${{ !cancelled() && steps.base.outputs.on_trunk == 'true' }}
      with:
        path: ${{ runner.temp }}/taskgate-records
        key: taskgate-${{ runner.os }}-${{ github.job }}-${{ github.sha }}
