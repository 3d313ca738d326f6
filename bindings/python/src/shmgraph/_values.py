"""The types of attributes, and the conversions that the native module leaves to numpy."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError, WrongTypeError

STRING, INT32, FLOAT32, FLOAT32S, BOOL, BYTES, UINT32, UINT64, FLOAT64, UINT64S, VEC2, VEC3, VEC4, VEC6 = range(14)
ABSENT = 255

TYPE_NAMES = (
    "string",
    "int32",
    "float32",
    "float32s",
    "bool",
    "bytes",
    "uint32",
    "uint64",
    "float64",
    "uint64s",
    "vec2",
    "vec3",
    "vec4",
    "vec6",
)
VECTOR_LENGTHS = {VEC2: 2, VEC3: 3, VEC4: 4, VEC6: 6}
ITEM_TYPES: dict[int, np.dtype[Any]] = {
    BYTES: np.dtype(np.uint8),
    UINT64S: np.dtype(np.uint64),
    **dict.fromkeys((FLOAT32S, *VECTOR_LENGTHS), np.dtype(np.float32)),
}

_BY_CLASS: dict[type, int] = {
    str: STRING,
    bool: BOOL,
    np.bool_: BOOL,
    float: FLOAT64,
    np.float32: FLOAT32,
    np.float16: FLOAT32,
    np.uint32: UINT32,
    np.uint64: UINT64,
    bytes: BYTES,
    bytearray: BYTES,
}
_INT32_MAX = 2**31 - 1
_EXACT_IN_FLOAT32 = 2**24


def natural_type(name: str, value: object) -> int:
    """The type that a new attribute takes from its first value."""
    for class_ in type(value).__mro__:
        if class_ in _BY_CLASS:
            return _BY_CLASS[class_]
    if isinstance(value, (int, np.integer)):
        return UINT64 if value > _INT32_MAX else INT32
    if isinstance(value, (list, tuple)):
        if set(map(type, value)) != {float} and any(map(_is_large_whole, value)):
            raise WrongTypeError(f"attribute {name!r} would be float32s, and lose digits: use a uint64 or float array")
        return FLOAT32S
    if isinstance(value, (np.ndarray, memoryview)):
        return _list_type(name, np.asarray(value).dtype)
    raise WrongTypeError(f"attribute {name!r} cannot hold a value of type {type(value).__name__}")


def _is_large_whole(item: object) -> bool:
    return isinstance(item, (int, np.integer)) and abs(int(item)) > _EXACT_IN_FLOAT32


def _list_type(name: str, dtype: np.dtype[Any]) -> int:
    if dtype.kind == "f":
        return FLOAT32S
    if dtype == np.uint8:
        return BYTES
    if dtype == np.uint64:
        return UINT64S
    raise WrongTypeError(
        f"attribute {name!r} cannot hold an array of {dtype}: convert it to uint8, uint64 or float32, "
        "or store its bytes with .view(numpy.uint8)"
    )


def as_list(name: str, value: object, type_: int) -> bytes | bytearray | NDArray[Any]:
    """A value as the contiguous items of a list type. Only floats are rounded."""
    if type_ == BYTES and isinstance(value, (bytes, bytearray)):
        return value
    item_type = ITEM_TYPES[type_]
    if isinstance(value, (list, tuple)) and item_type.kind == "f":
        try:
            return struct.pack(f"={VECTOR_LENGTHS.get(type_, len(value))}f", *value)
        except (struct.error, OverflowError):
            pass  # it is nested or wrong, which numpy sorts out in ten times as long
    if not isinstance(value, (np.ndarray, memoryview, list, tuple)):
        raise _mismatch(name, type_, f"a value of type {type(value).__name__}")
    try:
        items = np.asarray(value)
    except ValueError:
        raise _mismatch(name, type_, "rows of different lengths") from None
    if items.dtype != item_type:
        items = _as_floats(name, items, type_) if item_type.kind == "f" else _as_whole(name, value, items, type_)
    if items.size != VECTOR_LENGTHS.get(type_, items.size):
        raise _mismatch(name, type_, f"{items.size} numbers")
    return items.ravel()


def _as_floats(name: str, items: NDArray[Any], type_: int) -> NDArray[Any]:
    if items.dtype.kind not in "fiu":
        raise _mismatch(name, type_, f"items of type {items.dtype}")
    try:
        with np.errstate(over="raise"):
            return items.astype(np.float32, order="C")
    except FloatingPointError:
        raise _out_of_range(name, type_) from None


def _as_whole(name: str, value: object, items: NDArray[Any], type_: int) -> NDArray[Any]:
    if isinstance(value, (list, tuple)) and all(isinstance(item, (int, np.integer)) for item in value):
        # numpy makes floats of a mix of small and very large whole numbers.
        items = np.array([int(item) for item in value], dtype=object)
    elif items.dtype.kind not in "iu":
        raise _mismatch(name, type_, f"items of type {items.dtype}")
    item_type = ITEM_TYPES[type_]
    if items.size and not (int(items.min()) >= 0 and int(items.max()) <= np.iinfo(item_type).max):
        raise _out_of_range(name, type_)
    return items.astype(item_type, order="C")


def _mismatch(name: str, type_: int, what: str) -> WrongTypeError:
    return WrongTypeError(f"attribute {name!r} is {TYPE_NAMES[type_]}, and cannot take {what}")


def _out_of_range(name: str, type_: int) -> InvalidError:
    return InvalidError(f"attribute {name!r} is {TYPE_NAMES[type_]}, and a number is outside that range")
