#!/usr/bin/env bash
# Builds the collection's tarball into the folder given.
source "$(dirname "$0")/common.sh"

export_collection
ansible-galaxy collection build --force --output-path "${1:?Name the folder for the tarball}" "$collection" </dev/null 2>&1 | cat
