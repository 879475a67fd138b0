"""The script of the child process that compiles a WebAssembly module. Its argument is the extension module's file.

The script loads only that file, since importing the whole package would slow every compilation.
"""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

if __name__ == "__main__":
    loader = ExtensionFileLoader("forkflush._native", sys.argv[1])
    native = loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))
    loader.exec_module(native)
    sys.exit(native.command(["forkflush", "compile-module"]))
