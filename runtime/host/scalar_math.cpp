// The math functions that scalar blocks call. They give the bits of the vector blocks that this process runs.
#include "scalar_math.hpp"

#include "suspend_traps.hpp"

#include <ufunc/detail/process/settings.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

#ifdef __x86_64__
#define UFUNC_FUSED_TARGET [[gnu::target("avx2,fma")]]
#define UFUNC_CHOSEN(symbol) (widest_isa() == isa::sse2 ? unfused::symbol : fused_##symbol)
#else
#define UFUNC_FUSED_TARGET
#define UFUNC_CHOSEN(symbol) fused_##symbol
#endif

// A user's function may itself have changed the rounding mode. The volatile values keep the work in its
// place.
#define UFUNC_DEFINE(Result, name, symbol, parameters, arguments)                             \
  UFUNC_FUSED_TARGET static Result fused_##symbol parameters { return math::name arguments; } \
  extern "C" Result ufunc_math_##symbol parameters {                                          \
    if (rounds_to_nearest()) [[likely]]                                                       \
      return UFUNC_CHOSEN(symbol) arguments;                                                  \
    const unsigned state = ufunc_suspend_traps();                                             \
    const volatile auto function = +UFUNC_CHOSEN(symbol);                                     \
    const volatile Result result = function arguments;                                        \
    ufunc_resume_traps(state);                                                                \
    return result;                                                                            \
  }
UFUNC_EACH_MATH_FUNCTION(UFUNC_DEFINE)

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
