#!/usr/bin/env bash
# Usage: fetch_collections.sh FOLDER NAMESPACE/NAME...
# Takes collections out of the ansible package, once. Its other collections and its ansible-core stay away from .venv.
source "$(dirname "$0")/common.sh"

[[ $# -ge 2 ]] || fail "Usage: $0 FOLDER NAMESPACE/NAME..."
home="$1"
shift
stamp="$(cksum <requirements/collections.txt) $*"
if [[ "$(cat "$home/stamp" 2>/dev/null)" == "$stamp" ]]; then
  exit 0
fi

echo "Fetching ${*//\//.} into $home"
uv pip install --quiet --no-cache --no-deps --python "$venv/bin/python" --target "$scratch/package" --requirement requirements/collections.txt
rm -rf "$home/stamp" "$home/ansible_collections"
for name in "$@"; do
  mkdir -p "$home/ansible_collections/${name%/*}"
  mv "$scratch/package/ansible_collections/$name" "$home/ansible_collections/$name"
done
echo "$stamp" >"$home/stamp"
