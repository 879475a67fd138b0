"""Makes the folder of what comes with Python beside its own package, with bytecode so that no start compiles it."""

import os
import py_compile
import shutil

SOURCES = ["/usr/local/src/python3", "/usr/local/src/python3-packages"]
DESTINATION = "/usr/local/lib/python3/bundled"
# pytest needs few of pygments' hundreds of languages and styles. The others are compiled if they are imported.
RARELY_USED = ("/pygments/lexers", "/pygments/styles")
ALWAYS_USED = ("__init__.py", "_mapping.py", "python.py", "diff.py", "default.py")


def copy_and_compile(source: str, destination: str) -> None:
    shutil.copyfile(source, destination)
    folder, name = os.path.split(destination)
    if name.endswith(".py") and (name in ALWAYS_USED or not folder.endswith(RARELY_USED)):
        py_compile.compile(destination, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)


for root in SOURCES:
    for folder, _, names in os.walk(root):
        target = DESTINATION + folder.removeprefix(root)
        os.makedirs(target, exist_ok=True)
        for name in names:
            copy_and_compile(f"{folder}/{name}", f"{target}/{name}")
