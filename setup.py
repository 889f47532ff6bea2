"""Compiles each core_ext/NAME.pyx into streamer.kernels.NAME; pyproject.toml holds the rest."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# These let sums vectorise. -ffast-math would also change the whole process's floating point.
FLAGS = [
    "-O3",
    "-g0",
    "-fassociative-math",
    "-fno-math-errno",
    "-fno-signed-zeros",
    "-fno-trapping-math",
]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
}
# Cython's support code for typed views. A copy in every kernel would triple the time to compile.
RUNTIME = "streamer.kernels._runtime"

sources = Path("core_ext")
extensions = [
    Extension(
        f"streamer.kernels.{source.stem}",
        [str(source)],
        include_dirs=[str(sources)],
        depends=[str(header) for header in sources.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for source in sorted(sources.glob("*.pyx"))
]
runtime = Extension(RUNTIME, [], extra_compile_args=["-O2", "-g0"])
setup(
    ext_modules=cythonize(
        [*extensions, runtime],
        build_dir="build",
        include_path=[str(sources)],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
