"""Bit counts, prefetching, bisection and random numbers, for kernels that allocate nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulemine.compiled import Intrinsic, kernel

Masks = NDArray[np.uint64]
NONE, ONE = np.uint64(0), np.uint64(1)


@Intrinsic
def popcount(context: Any, bits: Any) -> Any:
    """How many bits of a uint64 are set."""
    from numba import int64

    return int64(bits), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@Intrinsic
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to have array[index] in its cache soon. Any index is safe."""
    from llvmlite import ir
    from numba.core import cgutils, types

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = target.make_array(signature.args[0])(target, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.int64), emit


@kernel
def lowest_bit(bits: np.uint64) -> int:
    return popcount(~bits & (bits - ONE))


@kernel
def lower_bound(values: np.ndarray, low: int, high: int, value: int) -> int:
    """The first place in the sorted values[low:high] that isn't below `value`."""
    while low < high:
        middle = (low + high) >> 1
        if values[np.uint64(middle)] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def random_below(random: Masks, bound: int) -> int:
    """A random number under `bound`, from the generator whose state is random[0]."""
    random[0] = lcg_step(random[0])
    return scaled_below(random[0], bound)


@kernel
def lcg_step(bits: np.uint64) -> np.uint64:
    """A step of Knuth's 64-bit linear congruential generator."""
    return bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def scaled_below(bits: np.uint64, bound: int) -> int:
    """A number under `bound`, from the high bits."""
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
