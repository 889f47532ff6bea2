#!/usr/bin/env bash
# Builds a copy of the project with AddressSanitizer (GCC's), and runs tests there. Arguments go to
# pytest. With none, it runs all that call kernels in their own process.
set -euo pipefail
cd "$(dirname "$0")/.."
if (($# == 0)); then
    # These start other programs, which the sanitizer would be loaded into, or need the whole tree.
    set -- --ignore=tests/{cluster,console,daemon,demo,kafka_transport,monitoring} \
        --ignore=tests/{core/test_docs,core/test_packaging,topics/test_old_processors}.py
fi

export LABELLED_DATA=${LABELLED_DATA:-$PWD/../shared/data}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -c --exclude '*.so' benchmarks core_ext docs streamer tests setup.py pyproject.toml README.md \
    LICENSE | tar -x -C "$copy"
cd "$copy"
CFLAGS="-fsanitize=address -fno-omit-frame-pointer" python setup.py --quiet build_ext --inplace

# Python frees little at exit, and its own allocator would hide overruns of small objects.
export ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=$copy
runtime="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so)"

LD_PRELOAD=$runtime python - <<'CHECK'
from importlib import import_module
from pathlib import Path

for source in Path("core_ext").glob("*.pyx"):
    loaded = Path(import_module(f"streamer.kernels.{source.stem}").__file__)
    assert b"__asan_report" in loaded.read_bytes(), f"{loaded} was built without the sanitizer"
CHECK
LD_PRELOAD=$runtime python -m pytest --capture=sys --timeout=1200 "$@"
