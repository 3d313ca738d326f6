"""pydsr's rules for which type code a Python value gets, and which codes it may be turned into.

A list is kept as the bytes of its items.
"""

import operator
from array import array
from collections.abc import Sequence
from contextlib import suppress
from ctypes import c_float, c_int32, c_uint32
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shmgraph._values import (
    BOOL,
    BYTES,
    FLOAT32,
    FLOAT32S,
    FLOAT64,
    INT32,
    ITEM_TYPES,
    STRING,
    TYPE_NAMES,
    UINT32,
    UINT64,
    UINT64S,
    VECTOR_LENGTHS,
)

_INT32_MIN = -(2**31)
_UINT64_END = 2**64
_BYTE_END = 256
_FLOAT32_SIZE = 4
_ARRAY_CODES = {np.dtype(np.uint8): BYTES, np.dtype(np.uint64): UINT64S, np.dtype(np.float32): FLOAT32S}


def unsigned(number: Any, bits: int) -> int:
    """An argument that is an unsigned integer in C++."""
    whole = operator.index(number)
    if whole >> bits:
        raise TypeError(f"expected a whole number from 0 to {2**bits - 1}, not {whole}")
    return whole


def text(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"expected a str, not {type(name).__name__}")
    return name


def classify(value: Any) -> tuple[int, Any]:
    """The code and data that Attribute(value) has."""
    if isinstance(value, float):
        return FLOAT64, float(value)
    if isinstance(value, (bool, np.bool_)):
        return BOOL, bool(value)
    if isinstance(value, (int, np.integer)):
        whole = int(value)
        if not _INT32_MIN <= whole < _UINT64_END:
            raise TypeError(f"an attribute cannot hold {whole}, which is neither an int32 nor a uint64")
        return INT32 if whole < 0 else UINT64, whole
    if isinstance(value, str):
        return STRING, value
    if isinstance(value, (list, tuple)):
        return _classify_numbers(value)
    if isinstance(value, np.ndarray):
        return _classify_array(value)
    if isinstance(value, bytes):
        return STRING, value.decode(errors="surrogateescape")
    if isinstance(value, np.floating):
        return FLOAT64, float(value)
    raise TypeError(f"an attribute cannot hold a value of type {type(value).__name__}")


def _classify_numbers(numbers: Sequence[Any]) -> tuple[int, bytes]:
    """The narrowest list that holds them all."""
    if not (numbers and isinstance(numbers[0], float)):
        with suppress(TypeError, ValueError):
            return BYTES, bytes(numbers)
        with suppress(TypeError, OverflowError):
            return UINT64S, array("Q", numbers).tobytes()
    try:
        return FLOAT32S, array("f", numbers).tobytes()
    except (TypeError, OverflowError):
        raise TypeError("a list in an attribute must be flat, and hold only numbers") from None


def _classify_array(items: NDArray[Any]) -> tuple[int, bytes]:
    code = _ARRAY_CODES.get(items.dtype)
    if code is not None:
        return code, items.ravel("K").tobytes()
    if items.ndim == 1 and items.dtype.kind == "f":
        return FLOAT32S, items.astype(np.float32).tobytes()
    if items.ndim == 1 and items.dtype.kind in "iu":
        code = FLOAT32S if items.min(initial=0) < 0 else BYTES if int(items.max(initial=0)) < _BYTE_END else UINT64S
        return code, items.astype(ITEM_TYPES[code]).tobytes()
    raise TypeError(f"an attribute cannot hold an array of {items.dtype} with {items.ndim} axes")


def convert(code: int, data: Any, wanted: int, name: str) -> Any:
    """Data as a different code, as by `attrs[name] = attribute`."""
    if code == FLOAT64 and wanted == FLOAT32:
        return c_float(data).value
    if code == UINT64 and wanted == INT32:
        return c_int32(data).value
    if code == UINT64 and wanted == UINT32:
        return c_uint32(data).value
    if code == BYTES and wanted == UINT64S:
        return np.frombuffer(data, np.uint8).astype(np.uint64).tobytes()
    if code == FLOAT32S and wanted in VECTOR_LENGTHS:
        size = VECTOR_LENGTHS[wanted] * _FLOAT32_SIZE
        return data[:size].ljust(size, b"\0")
    raise TypeError(f"{name} is {TYPE_NAMES[wanted]}, and cannot take a value that counts as {TYPE_NAMES[code]}")


def assign(value: Any, wanted: int) -> Any:
    """Data for `attribute.value = value`, which is a little stricter."""
    code, data = classify(value)
    if code == wanted:
        return data
    if wanted == UINT64S and isinstance(value, np.ndarray) and value.dtype == np.uint8:
        raise TypeError("the attribute is uint64s, and cannot take an array of uint8")
    if code == FLOAT32S and wanted in VECTOR_LENGTHS and len(data) != VECTOR_LENGTHS[wanted] * _FLOAT32_SIZE:
        raise TypeError(f"the attribute is {TYPE_NAMES[wanted]}, and cannot take {len(data) // _FLOAT32_SIZE} numbers")
    return convert(code, data, wanted, "the attribute")
