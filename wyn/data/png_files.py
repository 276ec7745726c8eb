"""Pictures in PNG, as `[height][width]` of grey or `[height][width][channels]`.

Floats run from 0 to 1. Integers are the samples as stored, of 8 or 16 bits.
"""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError

from wyn.base.scalars import BOOL, Scalar
from wyn.base.signature import Leaf
from wyn.errors import ArgumentError

_HEADER_DEPTH = 24  # the offset of the bit depth; the colour type follows it
_GREY, _GREY_ALPHA = 0, 4


def read_png(path: Path, leaf: Leaf) -> NDArray[Any]:
    samples = _samples(path)
    wanted = leaf.shape[2] if len(leaf.shape) == 3 else 1
    if isinstance(wanted, int):
        samples = _with_channels(path, samples, wanted)
    return _convert(path, samples if len(leaf.shape) == 3 else samples[..., 0], leaf.scalar)


def load_picture(path: Path) -> NDArray[Any]:
    """The samples as stored, with no axis for a single channel."""
    samples = _samples(path)
    return samples[..., 0] if samples.shape[2] == 1 else samples


def _samples(path: Path) -> NDArray[Any]:
    """`[height][width][channels]` of `uint8` or `uint16`."""
    data = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            _open(data).verify()  # Decoding alone ignores the checksum of the pixels.
            image = _open(data)
            depth, colour = data[_HEADER_DEPTH : _HEADER_DEPTH + 2]
            if depth == 16:
                return _deep_samples(data, colour)
            if colour == _GREY and image.info.get("transparency", 256) < 2**depth:
                # Pillow stretches the samples to 8 bits, but not the one that is clear.
                image.info["transparency"] *= 255 // (2**depth - 1)
            is_grey = colour in (_GREY, _GREY_ALPHA)
            mode = ("L" if is_grey else "RGB") + "A" * image.has_transparency_data
            return np.atleast_3d(np.asarray(image.convert(mode)))
    except UnidentifiedImageError:
        raise ArgumentError(f"{path} is not a PNG picture") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ArgumentError(f"cannot read the picture {path}: {error}") from None


def _open(data: bytes) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(data), formats=["PNG"])


def _deep_samples(data: bytes, colour: int) -> NDArray[Any]:
    """Pillow keeps only the high byte of 16-bit colour, so the bytes are asked for in turn."""

    def decoded(layout: str) -> NDArray[Any]:
        image = _open(data)
        image.tile = [tile._replace(args=layout) for tile in image.tile]
        return np.asarray(image).astype(np.uint16)

    image = _open(data)
    samples: NDArray[Any]
    if colour == _GREY:
        samples = np.atleast_3d(np.asarray(image).astype(np.uint16))
    elif colour == _GREY_ALPHA:
        pairs = decoded("RGBA")
        samples = pairs[..., ::2] << 8 | pairs[..., 1::2]
    else:
        samples = decoded(f"{image.mode};16B") << 8 | decoded(f"{image.mode};16L")
    if (clear := image.info.get("transparency")) is None:
        return samples
    return np.dstack([samples, (samples != clear).any(axis=2) * np.uint16(0xFFFF)])


def _with_channels(path: Path, samples: NDArray[Any], wanted: int) -> NDArray[Any]:
    """Adds or drops colour and alpha, where that loses nothing."""
    if not 1 <= wanted <= 4:
        raise ArgumentError(f"a picture has 1 to 4 channels, but the parameter takes {wanted}")
    opaque = np.iinfo(samples.dtype).max
    if samples.shape[2] % 2:
        samples = np.dstack([samples, np.full(samples.shape[:2], opaque, samples.dtype)])
    colour, alpha = samples[..., :-1], samples[..., -1:]
    if wanted <= 2:
        _refuse(path, colour != colour[..., :1], "is in colour", "3 or 4 channels")
        colour = colour[..., :1]
    else:
        colour = np.broadcast_to(colour, (*samples.shape[:2], 3))
    if wanted % 2:
        _refuse(path, alpha != opaque, "is not opaque", f"{wanted + 1} channels")
        return colour
    return np.dstack([colour, alpha])


def _convert(path: Path, samples: NDArray[Any], scalar: Scalar) -> NDArray[Any]:
    white = np.iinfo(samples.dtype).max
    if scalar.is_float:
        return np.asarray(samples / white, scalar.dtype)
    if scalar is BOOL:
        _refuse(path, samples % white != 0, "is neither black nor white", "numbers")
    elif scalar.bits == 8 and white > 0xFF:
        _refuse(path, samples % 0x101 != 0, "needs 16 bits", "u16 or a float type")
        samples = samples >> 8
    return samples.astype(bool) if scalar is BOOL else samples


def _refuse(path: Path, faulty: NDArray[np.bool], fault: str, remedy: str) -> None:
    if faulty.any():
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)[:2]
        raise ArgumentError(
            f"the pixel in row {row}, column {column} of {path} {fault}, "
            f"which the parameter cannot hold; give it {remedy}"
        )


def write_png(file: IO[bytes], array: NDArray[Any]) -> None:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or (array.ndim == 3 and array.shape[2] > 4):
        shape = "".join(f"[{size}]" for size in array.shape)
        raise ArgumentError(f"a picture has pixels, of 1 to 4 channels, but the result is {shape}")
    Image.fromarray(_to_samples(array)).save(file, format="PNG")


def _to_samples(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "fb":
        faulty = np.isnan(array)
        array = np.rint(np.nan_to_num(array).clip(0, 1) * 255.0)
        white = 0xFF
    else:
        is_deep = array.ndim == 2 and (array.dtype == np.uint16 or array.max() > 0xFF)
        white = 0xFFFF if is_deep else 0xFF
        faulty = (array < 0) | (array > white)
    if faulty.any():
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)[:2]
        raise ArgumentError(
            f"the pixel in row {row}, column {column} of the result is not a number "
            f"that a picture can hold: a float that is not NaN, or an integer from 0 to {white}"
        )
    return array.astype(np.min_scalar_type(white))
