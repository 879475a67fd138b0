"""Gives CPython's build for WASI what the sandbox has beyond WASI, and runs its command line."""
