#!/usr/bin/env bash
# Runs every linter, even after one fails.
source "$(dirname "$0")/common.sh"

status=0
check() {
  echo "$*"
  # Ansible's tools refuse non-blocking streams, which a pipe never is.
  "$@" </dev/null 2>&1 | cat || status=1
}

check ruff check .
check ruff format --check .
check mypy

export_collection
cd "$collection" || exit
check ansible-lint
check antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs=self --skip-rstcheck .
exit "$status"
