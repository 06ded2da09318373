// What this machine lets the process use in the way of instructions.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#include <cfenv>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The instruction sets of this kind of machine, in the order of `isa`.
#ifdef __x86_64__
inline constexpr std::array isa_names{"sse2", "avx2", "avx512"};
#elif defined(__aarch64__)
inline constexpr std::array isa_names{"neon"};
#else
inline constexpr std::array isa_names{"generic"};
#endif

inline const char* isa_name(isa which) { return isa_names[static_cast<std::size_t>(which)]; }

// "avx2" stands for x86-64-v3 and "avx512" for x86-64-v4.
inline isa machine_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();  // a call may come from a global's initialiser
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return isa::sse2;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? isa::avx512 : isa::avx2;
#else
  return isa{};
#endif
}

// Whether this thread has asked for SIGFPE at some floating-point exception.
inline bool are_traps_on() {
#ifdef __x86_64__
  constexpr unsigned all_masked = 0x1f80;
  return (__builtin_ia32_stmxcsr() & all_masked) != all_masked;
#elif defined(__aarch64__)
  constexpr std::uint64_t trap_bits = 0x9f00;
  std::uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return (control & trap_bits) != 0;
#else
  return fegetexcept() > 0;
#endif
}

// fegetround would miss a mode that was set for the vector unit alone.
inline bool rounds_to_nearest() {
  const volatile float tiny = 0x1p-30F;
  const volatile float above = 1 + tiny;
  const volatile float below = 1 - tiny;
  return above <= below;
}

// One turn of a loop that waits for another thread.
inline void pause_briefly() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // `yield` takes no time on a core that runs one thread, so a count of turns would be over at once.
  asm volatile("isb");
#endif
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
