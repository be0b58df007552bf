"""Kernels: separable filters, in single precision.

An image is one flat run of pixels, so a step across is 1 and a step down is its width. Responses that wrap around an
edge are computed with the rest and never read. Every pixel takes the same steps, wherever it lies in the run.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from texture_gafs.utils._jit import REORDER, helper, kernel

LANES = 64  # pixels filtered at once. Arrays need that many to spare at their end.
_SUMMED = 4096  # pixels in single precision


@intrinsic
def _correlate_lanes(_: Any, source: Any, start: Any, step: Any, filters: Any, outs: Any) -> Any:
    """Keeps the sums of LANES pixels in registers over all the taps, which numba does not find by itself.

    `filters` and `outs` are tuples of arrays. Several filters share each load, which is the slow part.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        def arrays(at: int) -> list[Any]:
            pairs = zip(signature.args[at], cgutils.unpack_tuple(builder, given[at]), strict=True)
            return [context.make_array(kind)(context, builder, each) for kind, each in pairs]

        def lanes(array: Any, place: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [place]), vector.as_pointer())

        source = context.make_array(signature.args[0])(context, builder, given[0])
        filters = arrays(3)
        vector = ir.VectorType(ir.FloatType(), LANES)
        lane = ir.IntType(32)
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        totals = [cgutils.alloca_once_value(builder, vector([0.0] * LANES)) for _ in filters]
        with cgutils.for_range(builder, filters[0].nitems) as loop:
            pixels = builder.load(lanes(source, builder.add(given[1], builder.mul(loop.index, given[2]))), align=4)
            for taps, total in zip(filters, totals, strict=True):
                tap = builder.insert_element(
                    vector(ir.Undefined), builder.load(builder.gep(taps.data, [loop.index])), lane(0)
                )
                spread = builder.shuffle_vector(tap, vector(ir.Undefined), ir.VectorType(lane, LANES)([0] * LANES))
                builder.store(builder.call(fused, [spread, pixels, builder.load(total)]), total)
        for out, total in zip(arrays(4), totals, strict=True):
            builder.store(builder.load(total), lanes(out, given[1]), align=4)

    return types.void(source, types.int64, types.int64, filters, outs), generate


@helper
def _correlate(source: np.ndarray, n_pixels: int, taps: np.ndarray, step: int, out: np.ndarray) -> None:
    """`out[p]` is the sum of `taps[t] × source[p + t × step]`, wherever that lies within `n_pixels`."""
    for start in range(0, n_pixels - (len(taps) - 1) * step, LANES):
        _correlate_lanes(source, start, step, (taps,), (out,))


@helper
def _correlate_complex(source: np.ndarray, n_pixels: int, taps: np.ndarray, step: int, out: np.ndarray) -> None:
    """`taps` and `out` have a real row, and an imaginary one."""
    filters = (taps[0], taps[1])
    outs = (out[0], out[1])
    for start in range(0, n_pixels - (taps.shape[1] - 1) * step, LANES):
        _correlate_lanes(source, start, step, filters, outs)


@kernel
def smooth(source: np.ndarray, width: int, taps: np.ndarray, spare: np.ndarray, out: np.ndarray) -> None:
    """Filter along both axes, centred. All are flat float32 of one length, with LANES to spare. Margins are junk."""
    n_pixels = len(source) - LANES
    radius = len(taps) // 2
    _correlate(source, n_pixels, taps, width, spare)
    _correlate(spare, n_pixels - 2 * radius * width, taps, 1, out[radius * width + radius :])


@helper(fastmath=REORDER)
def _mean_size(response: np.ndarray, wanted: np.ndarray) -> float:
    total = count = 0.0
    for start in range(0, len(wanted), _SUMMED):
        weights = wanted[start : start + _SUMMED]
        values = response[start:]
        part = np.float32(0)
        n_wanted = np.float32(0)
        for pixel in range(len(weights)):
            part += abs(values[pixel]) * weights[pixel]
            n_wanted += weights[pixel]
        total = total + part
        count = count + n_wanted
    return total / count


@kernel
def _buffers(count: int, n_pixels: int) -> np.ndarray:
    """Rows that start on a cache line's edge, or every vector load would touch two."""
    length = (n_pixels // LANES + 2) * LANES + 16
    room = np.zeros(count * length + 16, np.float32)
    start = (64 - np.int64(room.ctypes.data % 64)) // 4
    return room[start : start + count * length].reshape(count, length)


@helper
def _load(pixels: np.ndarray, out: np.ndarray) -> None:
    for pixel in range(len(pixels)):
        out[pixel] = pixels[pixel]


@kernel
def real_energies(
    patches: np.ndarray, width: int, downs: np.ndarray, across: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Patches × `downs`: the mean absolute response at the `wanted` places, counted from the filter's upper left.

    `wanted` is 1 or 0 in float32, laid out as the patches are, with one row for all or a row for each.
    """
    n_pixels = patches.shape[1]
    out = np.empty((len(patches), len(downs)))
    buffers = _buffers(3, n_pixels)
    for patch in range(len(patches)):
        _load(patches[patch], buffers[0])
        _correlate(buffers[0], n_pixels, across, 1, buffers[1])
        for down in range(len(downs)):
            _correlate(buffers[1], n_pixels, downs[down], width, buffers[2])
            out[patch, down] = _mean_size(buffers[2], wanted[patch % len(wanted)])
    return out


@helper(fastmath=REORDER)
def _magnitudes(parts: np.ndarray, n_pixels: int, sign: np.float32, out: np.ndarray) -> None:
    real_real = parts[0]
    real_imaginary = parts[1]
    imaginary_real = parts[2]
    both = parts[3]
    if sign == 0:
        for pixel in range(n_pixels):
            out[pixel] = math.sqrt(real_real[pixel] * real_real[pixel] + real_imaginary[pixel] * real_imaginary[pixel])
        return
    for pixel in range(n_pixels):
        real = real_real[pixel] - sign * both[pixel]
        imaginary = imaginary_real[pixel] + sign * real_imaginary[pixel]
        out[pixel] = math.sqrt(real * real + imaginary * imaginary)


@kernel
def complex_energies(
    patches: np.ndarray, width: int, down: np.ndarray, across: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """The mean magnitude, as for `real_energies`. Taps have a real row, and one or both have an imaginary one.

    Where both have, a second column holds that of the filter mirrored from left to right.
    """
    n_pixels = patches.shape[1]
    n_taps = down.shape[1]
    first, first_step, second, second_step = (down, width, across, 1) if len(down) == 1 else (across, 1, down, width)
    out = np.empty((len(patches), len(first)))
    buffers = _buffers(6, n_pixels)
    for patch in range(len(patches)):
        _load(patches[patch], buffers[0])
        if len(first) == 1:
            _correlate(buffers[0], n_pixels, first[0], first_step, buffers[4])
        else:
            _correlate_complex(buffers[0], n_pixels, first, first_step, buffers[4:])
        for part in range(len(first)):
            _correlate_complex(
                buffers[4 + part], n_pixels - (n_taps - 1) * first_step, second, second_step, buffers[2 * part :]
            )
        for column in range(len(first)):
            _magnitudes(buffers, wanted.shape[1], np.float32((1 - 2 * column) * (len(first) - 1)), buffers[5])
            out[patch, column] = _mean_size(buffers[5], wanted[patch % len(wanted)])
    return out


def laid_out(wanted: np.ndarray, width: int) -> np.ndarray:
    """Which responses count, as the kernels take them: flat, in rows of `width`."""
    out = np.zeros((*wanted.shape[:2], width), np.float32)
    out[..., : wanted.shape[2]] = wanted
    return np.ascontiguousarray(out.reshape(len(out), -1)[:, : out[0].size - width + wanted.shape[2]])
