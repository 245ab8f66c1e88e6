#!/usr/bin/env bash
# Makes .venv hold exactly the pinned development tools. Does nothing when it already does.
set -euo pipefail
cd "$(dirname "$0")/.."

# The path is part of the stamp because a virtual environment stops working when its folder moves.
stamp="$(cksum <requirements/dev.txt) $(pwd -P)"
if [[ -x .venv/bin/python && "$(cat .venv/stamp 2>/dev/null)" == "$stamp" ]]; then
  exit 0
fi

supported() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
  local candidate
  for candidate in "$@"; do
    if supported "$candidate"; then
      echo "$candidate"
      return
    fi
  done
  echo "Python 3.11 or newer is needed, but '$1 --version' says: $("$1" --version 2>&1)" >&2
  echo "Install a newer one, or name it: make setup PYTHON=/path/to/python3.12" >&2
  return 1
}

if [[ ! -x .venv/bin/python || "$(cat .venv/home 2>/dev/null)" != "$(pwd -P)" ]]; then
  if [[ -n "${PYTHON:-}" ]]; then
    python="$(find_python "$PYTHON")"
  else
    python="$(find_python python3 python3.13 python3.12 python3.11 python)"
  fi
  echo "Installing the development tools into .venv"
  if ! "$python" -m venv --clear .venv; then
    echo "Could not create .venv. On Debian and Ubuntu, install python3-venv first." >&2
    exit 1
  fi
  pwd -P >.venv/home
fi

if [[ ! -x .venv/bin/uv ]]; then
  .venv/bin/python -m pip install --quiet --disable-pip-version-check "$(grep -o '^uv==[^ ]*' requirements/dev.txt)"
fi
# Bytecode takes a third off every Ansible task.
.venv/bin/uv pip sync --quiet --compile-bytecode --python .venv/bin/python requirements/dev.txt
echo "$stamp" >.venv/stamp
