"""Readies a folder of unpacked wheels for being mounted read-only. It imports nothing of theirs."""

import compileall
import py_compile
import shutil
import sys
import warnings
from pathlib import Path

folder, mounted_at = Path(sys.argv[1]), sys.argv[2]

# Old backports, such as `typing` and `enum34`, rely on the standard library coming first on sys.path. Here it does not.
for name in sorted(sys.stdlib_module_names):
    (folder / f"{name}.py").unlink(missing_ok=True)
    if (folder / name / "__init__.py").exists():
        shutil.rmtree(folder / name)

# A file that does not compile is a template or for another Python. If it is ever imported, it fails then.
warnings.simplefilter("ignore")
compileall.compile_dir(
    folder, ddir=mounted_at, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
)
