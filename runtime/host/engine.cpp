// The headers' engine, built once and optimised, for the files that ufuncc compiles.
#include <ufunc/detail/engine/compress.hpp>
#include <ufunc/detail/engine/folds.hpp>
#include <ufunc/detail/engine/loop.hpp>
#include <ufunc/detail/engine/map.hpp>
#include <ufunc/detail/engine/scatter.hpp>

#define UFUNC_DETAIL_PREBUILT_ENGINE
#include <ufunc/detail/engine/entry_points.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt {

void run_map(call& call) { detail::run_map(call); }
void run_loop(call& call, const shape& extents) { detail::run_loop(call, extents); }
void run_reduce(call& call) { detail::run_reduce(call); }
void run_scan(call& call) { detail::run_scan(call); }
void run_segments(call& call) { detail::run_segments(call); }
void run_scatter(call& call) { detail::run_scatter(call); }
void run_compress(call& call) { detail::run_compress(call); }

bool try_dense_map(const record& code, const void* state, void* const* arrays, std::int64_t count,
                   place where) {
  return detail::try_dense_map(code, state, arrays, count, where);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt
