// The ordinary functions that do a call. Under ufuncc they come ready-built from the runtime library, which
// spares each file the time to compile them; a header-only build has them inline.
#pragma once

#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/seams/site_record.hpp>
#include <ufunc/detail/seams/sort_keys.hpp>

#ifdef UFUNC_DETAIL_PREBUILT_ENGINE
namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt {
void run_map(call& call);
bool try_dense_map(const record& code, const void* state, void* const* arrays, std::int64_t count,
                   place where);
void run_loop(call& call, const shape& extents);
void run_reduce(call& call);
void run_scan(call& call);
void run_segments(call& call);
void run_scatter(call& call);
void run_compress(call& call);
template <class Bits>
void run_sort(call& call, number_form form);
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::prebuilt
#define UFUNC_DETAIL_ENGINE ::ufunc::detail::prebuilt
#else
#include <ufunc/detail/engine/compress.hpp>
#include <ufunc/detail/engine/folds.hpp>
#include <ufunc/detail/engine/loop.hpp>
#include <ufunc/detail/engine/map.hpp>
#include <ufunc/detail/engine/scatter.hpp>
#include <ufunc/detail/engine/sort.hpp>
#define UFUNC_DETAIL_ENGINE ::ufunc::detail
#endif
