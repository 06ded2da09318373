// See suspend_traps.hpp.
#include "suspend_traps.hpp"

#include <cfenv>

#ifdef __x86_64__
// The functions of <cfenv> would also set the x87 unit, which takes several times as long as the math.
extern "C" unsigned ufunc_suspend_traps() {
  constexpr unsigned all_masked = 0x1f80;
  constexpr unsigned rounding_mode = 0x6000;
  const unsigned state = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr((state | all_masked) & ~rounding_mode);
  return state;
}

extern "C" void ufunc_resume_traps(unsigned state) { __builtin_ia32_ldmxcsr(state); }
#else
// The exceptions and the rounding modes have bits of their own.
extern "C" unsigned ufunc_suspend_traps() {
  const int state = fedisableexcept(FE_ALL_EXCEPT) | std::fegetround();
  std::fesetround(FE_TONEAREST);
  return static_cast<unsigned>(state);
}

extern "C" void ufunc_resume_traps(unsigned state) {
  std::fesetround(static_cast<int>(state) & ~FE_ALL_EXCEPT);
  feenableexcept(static_cast<int>(state) & FE_ALL_EXCEPT);
}
#endif
