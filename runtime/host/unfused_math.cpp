// The math functions for an x86 CPU that has no fused multiply-add.
#ifdef __x86_64__
#define UFUNC_MATH_UNFUSED
#include "scalar_math.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::unfused {
#define UFUNC_DEFINE_UNFUSED(Result, name, symbol, parameters, arguments) \
  Result symbol parameters { return math::name arguments; }
UFUNC_EACH_MATH_FUNCTION(UFUNC_DEFINE_UNFUSED)
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::unfused
#endif
