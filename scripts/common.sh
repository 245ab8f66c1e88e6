# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout, puts its tools first on PATH and makes a scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv="$(cd .venv && pwd -P)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
collection="$scratch/ansible_collections/converge/eks"
export PATH="$venv/bin:$PATH" ANSIBLE_HOME="$scratch/home" ANSIBLE_COLLECTIONS_PATH="$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

# Copies the files that git tracks, as they are now, to $collection. Ansible's tools would pick up stray files too.
export_collection() {
  [[ -e .git ]] || fail "This needs a git checkout, to tell the project's files from stray ones. Use git clone."
  mkdir -p "$collection"
  git ls-files -z | while IFS= read -r -d '' file; do
    if [[ -e "$file" ]]; then printf '%s\0' "$file"; fi
  done | tar -cf - --null -T - | tar -xf - -C "$collection"
}
