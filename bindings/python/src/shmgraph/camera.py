"""Camera frames, published with their metadata at one instant and read with no copy.

The axes are DSR's: X right, Y forward, Z up. A pixel's u grows rightwards and its v downwards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InvalidError, WrongTypeError
from ._objects import Node

__all__ = ["Frame", "Lens", "Projection", "point_cloud", "publish", "read_color", "read_depth"]

_MIDDLE = -1.0


class Projection(IntEnum):
    PINHOLE = 0
    EQUIRECTANGULAR = 1
    CYLINDRICAL = 2


_PROJECTIONS = tuple(Projection)


class Lens(NamedTuple):
    """The size and geometry of an image, in pixels."""

    width: int
    height: int
    focal_x: float = 0.0
    focal_y: float = 0.0
    center_x: float = _MIDDLE
    """Negative for half the width, rounded down."""
    center_y: float = _MIDDLE
    projection: Projection = Projection.PINHOLE
    azimuth_sign: float = 1.0
    azimuth_offset: float = 0.0

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The pixels (u, v) of points (x, y, z), along the last axis."""
        return self._map(_native.project, points, 3, 2)

    def rays(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """The unit vectors (x, y, z) along which pixels (u, v) look."""
        return self._map(_native.rays, pixels, 2, 3)

    def _map(self, call: Callable[..., None], rows: ArrayLike, before: int, after: int) -> NDArray[np.float64]:
        given = np.ascontiguousarray(rows, np.float64)
        if given.shape[-1] != before:
            raise InvalidError(f"expected {before} numbers on the last axis, not the shape {given.shape}")
        result = np.empty((*given.shape[:-1], after))
        call(self, given, result)
        return result


@dataclass(slots=True, eq=False)
class Frame:
    """An image: uint8 of (height, width, channels) or (height, width) for colour, and float metres for depth."""

    pixels: NDArray[Any]
    lens: Lens
    time_ns: int | None = None
    """When it was captured, as by time.time_ns. Publishing takes None as now."""

    def region_point(self, left: int, top: int, right: int, bottom: int) -> NDArray[np.float64]:
        """For a depth frame, the point at the centre of a box at the median of its depths; or NotFoundError."""
        return _native.region_depth(self.lens, (left, top, right, bottom), self._metres())

    def _metres(self) -> NDArray[np.float32]:
        if self.pixels.dtype.kind != "f":
            raise WrongTypeError(f"depths are floats, in metres, not {self.pixels.dtype}")
        self._check_shape(most_axes=2)
        return np.ascontiguousarray(self.pixels, np.float32)

    def _check_shape(self, most_axes: int) -> None:
        if self.pixels.shape[:2] != (self.lens.height, self.lens.width) or self.pixels.ndim > most_axes:
            raise InvalidError(
                f"pixels of the shape {self.pixels.shape} do not fit a lens "
                f"of height {self.lens.height} and width {self.lens.width}"
            )

    def _as_depth(self) -> tuple[Any, ...]:
        return self.lens, 1, self.time_ns or 0, self._metres()

    def _as_color(self) -> tuple[Any, ...]:
        if self.pixels.dtype != np.uint8:
            raise WrongTypeError(f"colours are uint8, not {self.pixels.dtype}")
        self._check_shape(most_axes=3)
        return self.lens, np.atleast_3d(self.pixels).shape[2], self.time_ns or 0, np.ascontiguousarray(self.pixels)


def publish(camera: Node, color: Frame | None = None, depth: Frame | None = None) -> None:
    """Writes a colour frame, a depth frame or both, at one instant."""
    _native.publish_frames(camera, color._as_color() if color else None, depth._as_depth() if depth else None)


def read_color(camera: Node) -> Frame:
    """The latest colour frame. Its pixels are read-only, and stay as they are for as long as they are referenced."""
    lens, channels, time_ns, memory = _pin(camera, is_depth=False)
    return Frame(np.frombuffer(memory, np.uint8).reshape(lens.height, lens.width, channels), lens, time_ns or None)


def read_depth(camera: Node) -> Frame:
    """The latest depth frame, in the same way."""
    lens, _, time_ns, memory = _pin(camera, is_depth=True)
    return Frame(np.frombuffer(memory, np.float32).reshape(lens.height, lens.width), lens, time_ns or None)


def point_cloud(camera: Node, dest: Node | None = None, step: int = 1) -> NDArray[np.float32]:
    """The latest depth frame as rows of x, y, z, in the frame of `dest` or of the camera, from every `step`th pixel."""
    cloud = _native.point_cloud(camera, step) if dest is None else _native.point_cloud(camera, step, dest)
    return cloud.reshape(-1, 3)


def _pin(camera: Node, is_depth: bool) -> tuple[Lens, int, int, bytes]:
    lens, channels, time_ns, memory = _native.pin_frame(camera, is_depth)
    return Lens._make((*lens[:6], _PROJECTIONS[lens[6]], *lens[7:])), channels, time_ns, memory
