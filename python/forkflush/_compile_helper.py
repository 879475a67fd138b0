"""The script of the child process that compiles a module. Its argument is the file of the extension module.

It loads that file alone, since importing the whole package would slow every compile.
"""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

if __name__ == "__main__":
    loader = ExtensionFileLoader("forkflush._native", sys.argv[1])
    native = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))
    loader.exec_module(native)
    sys.exit(native.command(["forkflush", "compile-module"]))
