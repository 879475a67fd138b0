"""`multiprocessing`'s Value, Array and Barrier. Processes share no memory, so the bytes are in a nameless file."""

import operator
import os
import struct
import sys
import tempfile
from collections.abc import Iterable, Iterator
from multiprocessing import context, reduction
from typing import Any

from _forkflush.errors import unsupported

# From a type code to the format of `struct` that has its size on 64-bit Linux.
FORMATS = {code: code for code in "cbBhHiIqQfd?"} | {"l": "q", "L": "Q", "u": "I"}
INTEGERS = "bBhHiIlLqQ"


class SharedItems:
    """Items of one C type, which are read from the file and written to it at each use."""

    fd: int | None = None

    def __init__(self, code: str, length: int, handle: Any = None) -> None:
        self.code = code
        self.length = length
        self.item = struct.Struct("=" + FORMATS[code])
        if handle is None:
            self.fd, path = tempfile.mkstemp(dir="/tmp")
            os.unlink(path)
            os.ftruncate(self.fd, length * self.item.size)
        else:
            self.fd = handle.detach()

    def __del__(self, close: Any = os.close) -> None:
        if self.fd is not None:
            close(self.fd)

    def __reduce__(self) -> tuple[Any, ...]:
        context.assert_spawning(self)
        assert self.fd is not None
        return type(self), (self.code, self.length, reduction.DupFd(self.fd))

    def __buffer__(self, flags: int) -> memoryview:
        raise unsupported("a view of shared memory", "copy it with array[:], and write it back with array[:] = values")

    def encode(self, value: Any) -> bytes:
        if self.code in INTEGERS:
            # As in C, an integer that is too large wraps around.
            return (operator.index(value) % (1 << 8 * self.item.size)).to_bytes(self.item.size, "little")
        if self.code == "c" and isinstance(value, int):
            return bytes([value])
        try:
            return self.item.pack(ord(value) if self.code == "u" else value)
        except struct.error as error:
            raise TypeError(*error.args) from None

    def read(self, start: int, count: int) -> list[Any]:
        assert self.fd is not None
        data = os.pread(self.fd, count * self.item.size, start * self.item.size)
        return [chr(value) if self.code == "u" else value for (value,) in self.item.iter_unpack(data)]

    def write(self, start: int, values: Iterable[Any]) -> None:
        assert self.fd is not None
        os.pwrite(self.fd, b"".join(map(self.encode, values)), start * self.item.size)


class SharedValue(SharedItems):
    @property
    def value(self) -> Any:
        return self.read(0, 1)[0]

    @value.setter
    def value(self, value: Any) -> None:
        self.write(0, [value])

    def __repr__(self) -> str:
        return f"SharedValue({self.value!r})"


class SharedArray(SharedItems):
    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self.length))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """numpy would otherwise make a copy where Linux gives a view, and writes to it would be lost."""
        return sys.modules["numpy"].array(self[:] if copy else memoryview(self), dtype)

    def place_of(self, index: int) -> int:
        if not -self.length <= operator.index(index) < self.length:
            raise IndexError("invalid index")
        return index % self.length

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self.read(self.place_of(index), 1)[0]
        places = range(self.length)[index]
        values = self.read(places.start, len(places)) if places.step == 1 else [self.read(at, 1)[0] for at in places]
        if self.code == "c":
            return b"".join(values)
        return "".join(values) if self.code == "u" else values

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if not isinstance(index, slice):
            return self.write(self.place_of(index), [value])
        places = range(self.length)[index]
        if len(places) != len(value):
            raise ValueError("Can only assign sequence of same size")
        if places.step == 1:
            return self.write(places.start, value)
        for place, item in zip(places, value, strict=True):
            self.write(place, [item])


class SharedString(SharedArray):
    @property
    def raw(self) -> Any:
        return self[:]

    @raw.setter
    def raw(self, text: Any) -> None:
        if len(text) > self.length:
            raise ValueError("byte string too long" if self.code == "c" else "string too long")
        self.write(0, text)

    @property
    def value(self) -> Any:
        return self.raw.partition(self.terminator())[0]

    @value.setter
    def value(self, text: Any) -> None:
        self.raw = text + self.terminator() if len(text) < self.length else text

    def terminator(self) -> bytes | str:
        return b"\0" if self.code == "c" else "\0"


def code_of(kind: Any) -> str:
    code = getattr(kind, "_type_", kind)
    if not isinstance(code, str) or code not in FORMATS:
        raise TypeError(
            f"bad typecode: in this sandbox only numbers and characters can be shared ({' '.join(FORMATS)})"
        )
    return code


def RawValue(typecode_or_type: Any, *args: Any) -> SharedValue:
    shared = SharedValue(code_of(typecode_or_type), 1)
    if args:
        (shared.value,) = args
    return shared


def RawArray(typecode_or_type: Any, size_or_initializer: Any) -> SharedArray:
    code = code_of(typecode_or_type)
    array_type = SharedString if code in "cu" else SharedArray
    if isinstance(size_or_initializer, int):
        return array_type(code, size_or_initializer)
    shared = array_type(code, len(size_or_initializer))
    shared[:] = size_or_initializer
    return shared


def patch(module: Any) -> None:
    wrappers = {
        SharedValue: module.Synchronized,
        SharedArray: module.SynchronizedArray,
        SharedString: module.SynchronizedString,
    }

    def synchronized(obj: Any, lock: Any = None, ctx: Any = None) -> Any:
        return wrappers[type(obj)](obj, lock, ctx or module.get_context())

    def copy(obj: Any) -> Any:
        if isinstance(obj, SharedArray):
            return RawArray(obj.code, obj[:])
        return RawValue(obj.code if isinstance(obj, SharedValue) else type(obj), obj.value)

    # Pickle finds it by these names.
    synchronized.__module__, synchronized.__qualname__ = module.__name__, synchronized.__name__
    vars(module).update(RawValue=RawValue, RawArray=RawArray, synchronized=synchronized, copy=copy)


def patch_barrier(synchronize: Any) -> None:
    def initialize(barrier: Any, parties: int, action: Any = None, timeout: Any = None, *, ctx: Any) -> None:
        state_and_count = SharedArray("i", 2)
        restore(barrier, (parties, action, timeout, ctx.Condition(), state_and_count))

    def restore(barrier: Any, state: tuple[Any, ...]) -> None:
        barrier._parties, barrier._action, barrier._timeout, barrier._cond, barrier._wrapper = state
        barrier._array = barrier._wrapper

    synchronize.Barrier.__init__ = initialize
    synchronize.Barrier.__setstate__ = restore
