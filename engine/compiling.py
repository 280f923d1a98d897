"""How to compile kernels that may round differently from the arithmetic as written. NaN, a gap, is always honoured.

numba gives a caller its own copy of each function that it calls, optimised once more, and runs whichever copy the
process met first. Under `fastmath` the copies can round differently, so the run that compiles would disagree with the
runs that load the cache. Each such function is therefore one of two kinds. An entry is called only from Python, and is
cached. A part is called by compiled code, into which it is always inlined, and is cached only within its entries.
"""

from numba import njit

_FUSED = {"contract"}
_REORDERED = {"contract", "reassoc", "nsz", "arcp"}

#: For recursions, whose order of operations stands. A product and a sum may be fused.
recursive = njit(cache=True, error_model="numpy", fastmath=_FUSED)
recursive_part = njit(forceinline=True, error_model="numpy", fastmath=_FUSED)
#: For sums, which compile to SIMD only if they may be reordered.
summing = njit(cache=True, error_model="numpy", fastmath=_REORDERED)
summing_part = njit(forceinline=True, error_model="numpy", fastmath=_REORDERED)
