// Runs a job that has operands in host memory.
#pragma once

#include "../driver/device.hpp"
#include "../launch/launch.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

inline bool needs_staging(const job& job, std::size_t operand_index) {
  const operand& array = job.loops->operands[operand_index];
  return array.device == on_host && array.data != nullptr &&
         slot_of_operand(*job.code->description, static_cast<int>(operand_index)).kind !=
             slot_kind::coordinate &&
         (job.code->gpu->unstaged_operands >> operand_index & 1) == 0;
}

// On return, host inputs may be reused and host outputs are complete. The device's context must be current.
void stage_job(device& gpu, const job& job, const launch_inputs& inputs);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
