// The headers' engine, built once and optimised, for the files that ufuncc compiles.
#include <ufunc/detail/engine/compress.hpp>
#include <ufunc/detail/engine/folds.hpp>
#include <ufunc/detail/engine/loop.hpp>
#include <ufunc/detail/engine/map.hpp>
#include <ufunc/detail/engine/scatter.hpp>

#define UFUNC_DETAIL_PREBUILT_ENGINE
#include <ufunc/detail/engine/entry_points.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt {

void run_map(call& work) { detail::run_map(work); }
void run_loop(call& work, const shape& extents) { detail::run_loop(work, extents); }
void run_reduce(call& work) { detail::run_reduce(work); }
void run_scan(call& work) { detail::run_scan(work); }
void run_segments(call& work) { detail::run_segments(work); }
void run_scatter(call& work) { detail::run_scatter(work); }
void run_compress(call& work) { detail::run_compress(work); }

bool try_dense_map(const record& code, const void* state, void* const* arrays, std::int64_t count,
                   place where) {
  return detail::try_dense_map(code, state, arrays, count, where);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt
