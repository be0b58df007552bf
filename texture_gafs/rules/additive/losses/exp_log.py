"""Kernel helpers: the exponential and the logarithm in single precision, in forms that can be vectorised."""

from typing import Any

import numpy as np
from numba import float32, int32
from numba.extending import intrinsic

from texture_gafs.utils._jit import helper

_LOG_2 = np.float32(np.log(2))


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return float32(int32), lambda context, builder, _, given: builder.bitcast(given[0], context.get_value_type(float32))


@intrinsic
def _to_bits(_: Any, number: Any) -> Any:
    return int32(float32), lambda context, builder, _, given: builder.bitcast(given[0], context.get_value_type(int32))


@helper(fastmath=True)
def exp_of_negative(x: np.float32) -> np.float32:
    """For x ≤ 0. Unlike the C library's it is vectorised, and it stops short of the slow subnormal numbers."""
    x = x if x > -25 else np.float32(-25)
    power = np.int32(x / _LOG_2 - np.float32(0.5))
    rest = x - np.float32(power) * _LOG_2
    series = np.float32(1 / 24) + rest * (np.float32(1 / 120) + rest * np.float32(1 / 720))
    series = np.float32(1) + rest * (
        np.float32(1) + rest * (np.float32(0.5) + rest * (np.float32(1 / 6) + rest * series))
    )
    return series * _from_bits(np.int32((power + 127) << 23))


@helper(fastmath=True)
def log_above_one(x: np.float32) -> np.float32:
    """For x ≥ 1."""
    power = np.int32(_to_bits(x * np.float32(np.sqrt(2))) >> 23) - 127
    rest = _from_bits(np.int32(_to_bits(x) - (power << 23)))
    ratio = (rest - np.float32(1)) / (rest + np.float32(1))
    square = ratio * ratio
    series = np.float32(2) + square * (np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7)))
    return ratio * series + np.float32(np.int32(power)) * _LOG_2


@helper(fastmath=True)
def exp(x: np.float32) -> np.float32:
    """Of x held to between −25 and 25."""
    small = exp_of_negative(-abs(x))
    return small if x < 0 else np.float32(1) / small
