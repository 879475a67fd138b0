"""The Python side of giving numpy the integers of 64-bit Linux, which `guest-sdk/python/numpy.h` describes."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def name_default_integer(aliases: Any) -> None:
    """Set the names that `numpy` then takes from its table of aliases."""
    for names in (aliases.allTypes, aliases.sctypeDict):
        names["int_"] = names["int64"]
        names["uint"] = names["uint64"]
    aliases.sctypeDict["int"] = aliases.sctypeDict["int64"]


def save_intp_as_int64(npy_format: Any) -> None:
    """A file cannot tell `intp` from `int32`, so an array of indices would come back as one that wraps."""
    original = npy_format.write_array

    def write_array(fp: Any, array: Any, *arguments: Any, **options: Any) -> None:
        numpy = sys.modules["numpy"]
        if array.dtype.type is numpy.intp:
            array = array.astype(numpy.int64)
        original(fp, array, *arguments, **options)

    npy_format.write_array = sys.modules["functools"].wraps(original)(write_array)


def choose_from_many(
    rng: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
) -> Any:
    """`Generator.choice` from more than 2**31 - 1 numbers, with the draws that it makes on Linux."""
    numpy = sys.modules["numpy"]
    population = int(a)
    count = 1 if size is None else int(numpy.prod(size))
    if p is not None:
        raise ValueError("a and p must have same size")
    if count < 0 or (count > population and not replace):
        raise ValueError(f"cannot take {count} samples from a population of {population}")

    if replace:
        chosen = rng.integers(population, size=count)
    else:
        # Floyd's algorithm. A dictionary is a set that keeps its order.
        distinct: dict[int, None] = {}
        for last in range(population - count, population):
            drawn = int(rng.integers(last, endpoint=True))
            distinct[last if drawn in distinct else drawn] = None
        chosen = numpy.array(list(distinct), numpy.int64)
        for last in range(count - 1, 0, -1) if shuffle else ():
            other = rng.integers(last, endpoint=True)
            chosen[last], chosen[other] = chosen[other], chosen[last]
    return int(chosen[0]) if size is None else chosen.reshape(size)


def copy_of_numpy() -> Any:
    """Return a stand-in for `numpy`, in which a name can be changed for the sake of one module."""
    copy = type(sys)("numpy")
    vars(copy).update(vars(sys.modules["numpy"]))
    return copy


def use_intp_for_int32(module: Any) -> None:
    """Its compiled half accepts work arrays only of C's `long`, which was `int32` when that was built."""
    module.np = copy_of_numpy()
    module.np.int32 = module.np.intp


def sample_into_intp(_: Any) -> None:
    """The compiled half takes an array of `dtype=int` for one of `intp`."""
    compiled: Any = sys.modules["sklearn.utils._random"]
    numpy = compiled.np
    compiled.np = copy_of_numpy()
    compiled.np.empty = lambda shape, dtype: numpy.empty(shape, numpy.intp if dtype is int else dtype)


def widen_sparse_results(utilities: Any) -> None:
    """Sparse matrices do their own arithmetic, in the type that this function picks."""
    original, numpy = utilities.upcast, utilities.np

    def upcast(*dtypes: Any) -> Any:
        return original(*[numpy.int64 if numpy.dtype(it).type is numpy.intp else it for it in dtypes])

    utilities.upcast = upcast


def accept_int64_peaks(module: Any) -> None:
    original = module._arg_peaks_as_expected

    def check_peaks(value: Any) -> Any:
        value = module.np.asarray(value)
        return original(value.astype(module.np.intp) if value.dtype.kind in "iu" else value)

    module._arg_peaks_as_expected = check_peaks


def keep_block_places_intp(managers: Any) -> None:
    """Adding a column joins a Python int to two arrays of `intp`, which compiled code then refuses as `int64`."""
    original = managers.BlockManager._insert_update_blklocs_and_blknos

    def update(manager: Any, loc: Any) -> None:
        original(manager, loc)
        manager._blklocs = manager._blklocs.astype(managers.np.intp, copy=False)
        manager._blknos = manager._blknos.astype(managers.np.intp, copy=False)

    managers.BlockManager._insert_update_blklocs_and_blknos = update


def merge_on_intp(merge: Any) -> None:
    merge._factorizers[merge.np.intp] = merge._factorizers[merge.np.int32]


def index_categories_by_intp(category: Any) -> None:
    original = category.CategoricalIndex._engine_type.fget

    def engine_type(index: Any) -> Any:
        return category.libindex.Int32Engine if index.codes.dtype.type is category.np.intp else original(index)

    category.CategoricalIndex._engine_type = property(engine_type)
