#!/usr/bin/env bash
# Runs the browser tests with kernels from a scratch environment that has ipykernel 6 and IPython 8.
# Run it with the test environment active. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python -m venv "$scratch"
"$scratch/bin/python" -m pip install --quiet . 'ipykernel<7' 'ipython<9'
IPYOPAIR_TEST_PYTHON="$scratch/bin/python" python -m pytest tests/lab "$@"
