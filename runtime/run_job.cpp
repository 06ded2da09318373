// See run_job.hpp.
#include "run_job.hpp"

#include "memory/stream_order.hpp"
#include "staging/stage_job.hpp"
#include "staging/transfer.hpp"
#include "state_image.hpp"
#include "stream_queue.hpp"

#include <vector>

namespace ufunc::detail::cuda {
namespace {

// The kernel's first parameter, and the GPU memory that it leads to.
class kernel_state {
 public:
  kernel_state(device& gpu, const job& work, CUstream stream) {
    const gpu_code& code = *work.code->gpu;
    const auto place_table = [&](const capture& step, table items) -> const std::byte* {
      if (step.kind != capture_kind::vector && classify_pointer(items.data).ordinal != on_host)
        return items.data;
      return buffers_.emplace_back(uploaded(gpu, items.data, items.bytes, stream)).data();
    };
    if (!code.image_in_memory) {
      build_state_image(*work.code, work.state, parameter_.data(), nullptr, place_table);
      return;
    }
    std::vector<std::byte> image(code.image_bytes);
    std::byte* const address = buffers_.emplace_back(gpu, image.size(), stream).data();
    build_state_image(*work.code, work.state, image.data(), address, place_table);
    upload(gpu, image.data(), address, image.size(), stream);
    std::memcpy(parameter_.data(), static_cast<const void*>(&address), sizeof address);
  }

  const void* parameter() const { return parameter_.data(); }

 private:
  alignas(16) std::array<std::byte, max_state_parameter_bytes> parameter_;
  std::vector<device_buffer> buffers_;
};

class failure_word {
 public:
  failure_word(device& gpu, bool is_needed, CUstream stream) : stream_(stream) {
    if (!is_needed) return;
    if (is_capturing(stream))
      refuse_capture("it must wait to see whether the function failed or an index was bad");
    word_ = device_buffer(gpu, sizeof no_failure, stream);
    UFUNC_CUDA(MemsetD8Async, word_.address(), 0xff, sizeof no_failure, stream);
  }

  std::uint64_t* address() const { return reinterpret_cast<std::uint64_t*>(word_.data()); }

  failure wait(const gpu_code& code) const {
    if (address() == nullptr) return {};
    std::uint64_t word = no_failure;
    UFUNC_CUDA(MemcpyDtoHAsync, &word, word_.address(), sizeof word, stream_);
    UFUNC_CUDA(StreamSynchronize, stream_);
    return decode_failure(code, word);
  }

 private:
  CUstream stream_;
  device_buffer word_;
};

// Offsets in GPU memory have not been seen by the host.
failure check_offsets(device& gpu, job work, const void* state, CUstream stream) {
  const failure_word word(gpu, true, stream);
  stream_queue queue(gpu, stream);
  work.only_check = true;
  launch_job(queue, work, {.state = state, .failure_word = word.address()});
  return word.wait(*work.code->gpu);
}

}  // namespace

failure run_job(device& gpu, const job& work) {
  auto* const stream = static_cast<CUstream>(work.stream);
  const context_scope context(gpu);
  stream_use use(gpu, stream);
  bool needs_staging = work.segments.offsets != nullptr && work.segments.device == on_host;
  for (int k = 0; k < work.loops->operand_count; ++k) {
    const operand& array = work.loops->operands[static_cast<std::size_t>(k)];
    const slot& form = slot_of_operand(*work.code->description, k);
    use.add(array.owner, form.is_written());
    needs_staging |= is_in_host_memory(form, array);
  }
  use.add(work.segments.owner, false);

  const kernel_state state(gpu, work, stream);
  if (work.segments.device != on_host) {
    if (const failure bad = check_offsets(gpu, work, state.parameter(), stream); bad.where != nullptr)
      return bad;
  }
  const failure_word word(gpu, work.only_check || work.code->gpu->failure_site_count > 0, stream);
  const launch_inputs inputs{.state = state.parameter(), .failure_word = word.address()};
  if (needs_staging) {
    stage_job(gpu, work, inputs);
  } else {
    stream_queue queue(gpu, stream);
    launch_job(queue, work, inputs);
  }
  return word.wait(*work.code->gpu);
}

}  // namespace ufunc::detail::cuda
