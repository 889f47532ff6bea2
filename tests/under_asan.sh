#!/usr/bin/env bash
# Builds a copy of the project with AddressSanitizer (GCC's), and runs tests there.
set -euo pipefail
cd "$(dirname "$0")/.."
(($#)) || set -- tests/core tests/records tests/topics tests/classifiers tests/discovery

export LABELLED_DATA=${LABELLED_DATA:-$PWD/../shared/data}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -c --exclude '*.so' core_ext streamer tests setup.py pyproject.toml README.md LICENSE |
    tar -x -C "$copy"
cd "$copy"
CFLAGS="-fsanitize=address -fno-omit-frame-pointer" python setup.py --quiet build_ext --inplace

# Python frees little at exit, and its own allocator would hide overruns of small objects.
export ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=$copy
LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)" \
    python -m pytest --capture=sys "$@"
