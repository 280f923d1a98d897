"""How the kernels are compiled. Neither way assumes that NaN is absent, since NaN marks a gap."""

from numba import njit

#: For recursions, whose order of operations stands.
recursive = njit(cache=True, error_model="numpy", fastmath={"contract"})
#: For sums over days, which compile to SIMD only if they may be reordered.
summing = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})
