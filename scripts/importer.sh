#!/usr/bin/env bash
# Runs Galaxy's own import checks on the tarball, offline. A warning fails too.
source "$(dirname "$0")/common.sh"

environment="$venv/importer"
stamp="$(cksum <requirements/importer.txt)"
if [[ ! -x "$environment/bin/python" || "$(cat "$environment/stamp" 2>/dev/null)" != "$stamp" ]]; then
  uv venv --quiet --clear --no-project --python "$venv/bin/python" "$environment"
  uv pip sync --quiet --compile-bytecode --python "$environment/bin/python" requirements/importer.txt
  echo "$stamp" >"$environment/stamp"
fi

scripts/build.sh "$scratch/dist"
cd "$scratch" || exit
export PATH="$environment/bin:$PATH" GALAXY_IMPORTER_OFFLINE_ANSIBLE_LINT=true GALAXY_IMPORTER_ANSIBLE_LOCAL_TMP="$scratch/tmp"
python -m galaxy_importer.main dist/*.tar.gz </dev/null 2>&1 | tee log
if grep -qE '^(WARNING|ERROR)' log; then
  fail "galaxy-importer has complaints. See above."
fi
