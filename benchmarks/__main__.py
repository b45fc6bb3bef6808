"""Run every benchmark, or those named: python -m benchmarks [NAME ...]"""

import compileall
import os
import subprocess
import sys
from pathlib import Path

from descent_grader.paths import get_package_directories

BENCHMARK_DIRECTORY = Path(__file__).parent
BENCHMARKS = {
    "student": ["student.py"],
    "figures": ["figures.py"],
    "mathematics": ["mathematics.py"],
    "formulas": ["formulas.py"],
    "derivations": ["derivations.py"],
    "hub": ["hub.py"],
    "term": ["term.py"],
    "homework": ["homework.py"],
    "marking": ["marking.py"],
    "copying": ["copying.py"],
    "agreement": ["agreement.py"],
    "targets": ["targets.py", "--sample", "3", "--scaling", "0"],
}

for directory in get_package_directories():
    compileall.compile_dir(directory, quiet=1)
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark {name!r}; there are: {', '.join(BENCHMARKS)}.")
    print(f"\n## {name}\n", flush=True)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    script, *options = BENCHMARKS[name]
    subprocess.run(
        [sys.executable, BENCHMARK_DIRECTORY / script, *options], env=environment, check=True
    )
