// Turns body types into a record: the only place where building with and without ufuncc differ.
// A body type has `static constexpr std::array<slot, N> slots`, the flags `masked` and `serial`, and a static
// `run` that is a body_function.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#ifdef UFUNC_COMPILED_BY_UFUNCC
#define UFUNC [[clang::annotate("ufunc")]]
// Whatever a function with this mark reaches may use fused multiply-add and approximate math.
#define UFUNC_DETAIL_FAST_MATH [[clang::annotate("ufunc.fast_math")]]
// A site that reaches a function with this mark gets no vectors.
#define UFUNC_DETAIL_NO_SIMD [[clang::annotate("ufunc.no_simd")]]
// A site that reaches a function with this mark gives the same bits on the GPU as on the CPU.
#define UFUNC_DETAIL_REPRODUCIBLE [[clang::annotate("ufunc.reproducible")]]
// The globals that only functions with this mark reach are covered by a promise.
#define UFUNC_DETAIL_FROZEN [[clang::annotate("ufunc.frozen")]]
// A site that reaches a function with this mark runs only on the CPU, so `UFUNC` demands no kernel of it.
#define UFUNC_DETAIL_CPU_ONLY [[clang::annotate("ufunc.cpu_only")]]
// Every template that leads to a record sits in this inline namespace, so that files built both ways can
// share a program without the linker choosing between their copies.
#define UFUNC_DETAIL_MODE compiled
// Never defined: ufuncc replaces each call with the address of the record that it makes.
extern "C" const ufunc::detail::record* ufunc_record_for_site(const ufunc::detail::site*) noexcept;
#else
#ifdef UFUNC_DETAIL_LEFT_BY_UFUNCC
#error \
    "ufuncc cannot give this file its kernels: it includes ufunc only under the compiler's own macros, or is compiled to a module or to bitcode; include ufunc in every case in an ordinary source, or build it header-only without ufuncc"
#endif
#include <ufunc/detail/seams/header_block.hpp>
#define UFUNC
#define UFUNC_DETAIL_FAST_MATH
#define UFUNC_DETAIL_NO_SIMD
#define UFUNC_DETAIL_REPRODUCIBLE
#define UFUNC_DETAIL_FROZEN
#define UFUNC_DETAIL_CPU_ONLY
#define UFUNC_DETAIL_MODE header_only
#endif

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
inline namespace UFUNC_DETAIL_MODE {

#ifdef UFUNC_COMPILED_BY_UFUNCC
inline constexpr bool has_own_vectors = true;
#else
inline constexpr bool has_own_vectors = false;
#endif

template <class State, family Kind, algebra Known, class... Bodies>
inline constexpr site site_of{Kind,
                              Known,
                              sizeof...(Bodies),
                              sizeof(State),
                              {body{&Bodies::run, Bodies::slots.data(), std::int32_t{Bodies::slots.size()},
                                    Bodies::masked, Bodies::serial}...}};

// ufuncc takes the state's type from this function's first template argument.
template <class State, family Kind, algebra Known, class... Bodies>
const record& record_of() noexcept {
#ifdef UFUNC_COMPILED_BY_UFUNCC
  return *ufunc_record_for_site(&site_of<State, Kind, Known, Bodies...>);
#else
  static constexpr record header_only{.description = &site_of<State, Kind, Known, Bodies...>,
                                      .cpu_blocks = {header_blocks<Bodies>...},
                                      .no_gpu_reason = "this file was compiled without ufuncc"};
  return header_only;
#endif
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
