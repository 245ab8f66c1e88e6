#!/usr/bin/env bash
# Takes awx.awx out of the ansible package, once. The package's other collections and its ansible-core stay away from .venv.
source "$(dirname "$0")/common.sh"

home=.cache/awx
stamp="$(cksum <requirements/awx.txt)"
if [[ "$(cat "$home/stamp" 2>/dev/null)" == "$stamp" ]]; then
  exit 0
fi

echo "Fetching awx.awx into $home"
uv pip install --quiet --no-cache --no-deps --python "$venv/bin/python" --target "$scratch/package" --requirement requirements/awx.txt
rm -rf "$home"
mkdir -p "$home/ansible_collections"
mv "$scratch/package/ansible_collections/awx" "$home/ansible_collections/"
echo "$stamp" >"$home/stamp"
