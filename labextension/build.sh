#!/usr/bin/env bash
# Builds bundle/, which is committed so that installing ipyopair needs no Node.
# With --check it builds nothing, and fails unless bundle/ was built from these sources.
set -euo pipefail
cd "$(dirname "$0")"
export LC_ALL=C

hash_of() { find "$@" -type f ! -name built-from.txt | sort | xargs shasum -a 256 | shasum -a 256; }
stamp() { hash_of build.sh package.json tsconfig.json schema src style && hash_of bundle; }
fail() { echo "$1" >&2 && exit 1; }

version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' ../ipyopair/core/version.py)
grep -q "\"version\": \"$version\"" package.json || fail "Set the version in package.json to $version."

case "${1:-}" in
  --check)
    stamp | cmp -s - bundle/built-from.txt || fail "The bundle is stale. Run labextension/build.sh."
    echo "The bundle is current."
    ;;
  "")
    npm install --no-package-lock --no-audit --no-fund --ignore-scripts --prefer-offline
    npx prettier --log-level warn --write src style
    rm -rf lib
    npx tsc
    node node_modules/@jupyter/builder/lib/build-labextension.js \
      --core-package-file node_modules/@jupyterlab/core-meta/core.package.json .
    built=$(stamp)
    echo "$built" >bundle/built-from.txt
    ;;
  *) fail "Usage: build.sh [--check]" ;;
esac
