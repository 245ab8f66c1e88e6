#!/usr/bin/env bash
# Runs ansible-test sanity on what the collection ships. Arguments go to ansible-test.
source "$(dirname "$0")/common.sh"

export_collection
python_version="$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')"
internals="$(python -c 'import ansible_test; print(ansible_test.__path__[0])')"

# ansible-test keeps its environments under HOME, and downloads a pip bootstrap script unless it finds one there.
export HOME="$venv/sanity"
pip_version="$(sed -nE "s/^ *pip=['\"]([0-9.]+)['\"],.*/\1/p" "$internals/_internal/python_requirements.py")"
[[ "$pip_version" =~ ^[0-9.]+$ ]] || fail "Cannot tell which pip this ansible-test asks for. Adapt scripts/sanity.sh to it."
mkdir -p "$HOME/.ansible/test/cache"
cp scripts/pip_bootstrap.py "$HOME/.ansible/test/cache/get_pip_${pip_version//./_}.py"

options=(--python "$python_version" --color no --exclude demo/ --exclude sandbox/ --exclude tests/)
if grep -qE '^[^#]*https?://' "$internals/_data/requirements/sanity.pylint.txt"; then
  echo "Skipping pylint: this ansible-core installs it from outside PyPI. It runs when .venv has Python 3.11."
  options+=(--skip-test pylint)
fi

cd "$collection" || exit
# Inside a folder that some other repository ignores, ansible-test would find no files and pass.
git init --quiet
ansible-test sanity "${options[@]}" "$@" </dev/null 2>&1 | tee "$scratch/log"
grep -q '^Running sanity test' "$scratch/log" || fail "ansible-test ran no tests."
