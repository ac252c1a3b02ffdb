name: eksready check
description: Finds what will fail in EKS before a Terraform plan is applied, annotates the lines, keeps one comment up to date, and fails on errors.

inputs:
  plan:
    description: The output of `terraform show -json`, a folder of plans, or anything else that `eksready check` reads. One on each line.
    required: true
  source:
    description: The folder that has the plan's HCL, if that is not inside the plan, beside it or in working-directory.
    default: ""
  fail-on:
    description: The least severe finding that fails the step, error, warning or never. Without it, the settings file's, or error.
    default: ""
  baseline:
    description: An earlier JSON report. Its findings are known, and do not fail the step.
    default: ""
  config:
    description: A settings file, in place of eksready.toml.
    default: ""
  name:
    description: Tells this plan from the repository's others. Each name has its own comment.
    default: ""
  working-directory:
    description: The folder in which the check runs.
    default: .
  arguments:
    description: More options for `eksready check`, such as --live. Quotes group words, and nothing is expanded.
    default: ""
  comment:
    description: Whether to comment on the pull request, true or false.
    default: "true"
  pull-request:
    description: The pull request's number, if the event does not give it.
    default: ""
  github-token:
    description: The token to comment with.
    default: ${{ github.token }}
  comment-author:
    description: The login under which an app's token comments. A person's token is asked for its own.
    default: github-actions[bot]
  python:
    description: Python 3.11 or later, as a command or a path.
    default: python3

outputs:
  status:
    description: The exit status of `eksready check`.
    value: ${{ steps.check.outputs.status }}
  report:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.report }}

# Inputs travel in the environment, so no shell ever parses them. -I keeps the pull request's files off Python's path.
runs:
  using: composite
  steps:
    - name: Install eksready
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        if [ ! -x "$RUNNER_TEMP/eksready-action/bin/eksready" ]; then
          "$INPUT_PYTHON" -I -m venv "$RUNNER_TEMP/eksready-action"
          install() {
            "$RUNNER_TEMP/eksready-action/bin/python" -I -m pip install --quiet --disable-pip-version-check \
              --only-binary :all: --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$@"
          }
          # The job may hold credentials. Constraints do not reach an isolated build, so its backend is installed here.
          install hatchling
          install --no-build-isolation "$GITHUB_ACTION_PATH"
        fi
    - name: Check the plan
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
      run: |
        "$RUNNER_TEMP/eksready-action/bin/python" -I -m eksready.commands.github
