// The CPU blocks of a header-only build: a plain loop that the user's own compiler vectorises if it can.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#include <span>
#include <utility>

// g++ vectorises little at -O2. A debug build keeps its own level, so that it can be stepped through.
#if defined(__clang__) || !defined(__OPTIMIZE__)
#define UFUNC_DETAIL_VECTORISED [[gnu::flatten]]
#else
#define UFUNC_DETAIL_VECTORISED [[gnu::flatten, gnu::optimize("O3")]]
#endif

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Body>
concept body_of_loop = requires { &Body::run_after; };

// The compiler then sees that the last coordinate counts up, and that no write changes the others.
template <body_of_loop Body, std::size_t... Slot>
[[gnu::always_inline]] inline void header_loop(const void* state, void* const* locals, std::int64_t count,
                                               bool* /*stored*/, std::index_sequence<Slot...> /*slots*/) {
  std::int64_t first[] = {*static_cast<const std::int64_t*>(locals[Slot])...};
  void* const own[] = {&first[Slot]...};
#if !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
  for (std::int64_t steps = 0; steps < count; ++steps) Body::run_after(state, own, steps);
}

template <class Body, std::size_t... Slot>
[[gnu::always_inline]] inline void header_loop(const void* state, [[maybe_unused]] void* const* locals,
                                               std::int64_t count, bool* stored,
                                               std::index_sequence<Slot...> /*slots*/) {
  // The extra entry keeps the arrays legal for a body with no slots.
  [[maybe_unused]] std::byte* const first[] = {static_cast<std::byte*>(locals[Slot])..., nullptr};
  // Written arrays alias nothing but their own element, so the iterations are independent.
#if !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    void* const element[] = {
        first[Slot] + i * std::integral_constant<std::size_t, Body::slots[Slot].local_bytes()>::value...,
        nullptr};
    const bool selected = Body::run(state, element);
    if constexpr (Body::masked) stored[i] = selected;
  }
}

template <class Body>
UFUNC_DETAIL_VECTORISED void header_block(const void* state, void* const* locals, std::int64_t count,
                                          bool* stored) {
  header_loop<Body>(state, locals, count, stored, std::make_index_sequence<Body::slots.size()>{});
}

#ifdef __x86_64__
// Without FMA, and so without AVX-512, which brings it: the compiler would fuse what the user's flags do not.
template <class Body>
UFUNC_DETAIL_VECTORISED [[gnu::target("avx2")]] void header_block_avx2(const void* state, void* const* locals,
                                                                       std::int64_t count, bool* stored) {
  header_loop<Body>(state, locals, count, stored, std::make_index_sequence<Body::slots.size()>{});
}
template <class Body>
inline constexpr cpu_block_function widest_header_block = &header_block_avx2<Body>;
#else
template <class Body>
inline constexpr cpu_block_function widest_header_block = &header_block<Body>;
#endif

// The compiler cannot see through the pointer, so it cannot start on an element that `where` leaves out.
inline void run_one_by_one(body_function function, std::span<const slot> slots, const void* state,
                           void* const* locals, std::int64_t count, bool* stored) {
  const volatile body_function run = function;
  std::array<void*, max_operands> element{};
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    for (std::size_t k = 0; k < slots.size(); ++k)
      element[k] = static_cast<std::byte*>(locals[k]) + i * slots[k].local_bytes();
    const bool selected = run(state, element.data());
    if (stored != nullptr) stored[i] = selected;
  }
}

template <class Body>
void header_trap_block(const void* state, void* const* locals, std::int64_t count, bool* stored) {
  if constexpr (body_of_loop<Body>) {
    const volatile auto run = &Body::run_after;
    for (std::int64_t steps = 0; steps < count; ++steps) run(state, locals, steps);
  } else {
    run_one_by_one(&Body::run, Body::slots, state, locals, count, stored);
  }
}

// Nothing is known of the function's work, so the estimate is 0 and the loop measures it instead.
template <class Body>
inline constexpr cpu_block_set header_blocks{
    cpu_block{&header_block<Body>}, cpu_block{widest_header_block<Body>},
    cpu_block{widest_header_block<Body>}, cpu_block{&header_trap_block<Body>}};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
