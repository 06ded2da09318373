// The two forms that a set of elements takes: marks for kernels, and runs for the engine.
#pragma once

#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// A bit for each element of a plan, in its row-major order.
using element_marks = std::vector<std::uint32_t>;

element_marks either(element_marks marks, const element_marks& more);

element_marks marks_of(const element_runs& runs, std::int64_t element_count);
element_runs runs_of(const element_marks& marks);
// The elements may come in any order, and more than once.
element_runs runs_of_list(std::vector<std::uint64_t> elements, std::uint64_t element_count);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
