// Turns a job whose operands a GPU can address into kernel launches. Nothing here calls the driver or waits.
#pragma once

#include "../kernels/kernel_kind.hpp"
#include "../kernels/parameters.hpp"
#include "../policy/policy.hpp"

#include <ufunc/detail/seams/backend.hpp>

#include <cstddef>
#include <cstdint>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

namespace kernels = ufunc_kernels;

// One-dimensional. The shared memory is dynamic.
struct launch_shape {
  std::uint32_t blocks = 1;
  std::uint32_t shared_bytes = 0;
  std::uint32_t threads = ufunc_kernels::block_threads;
};

// A stream of one device, as launches see it. Each function may throw the library's errors.
class launch_queue {
 public:
  virtual device_limits limits() const = 0;
  virtual const policy& tuning() const = 0;
  // `parameters` is cuLaunchKernel's. `code` is a job's, or that of a prebuilt copy, which nobody has loaded.
  virtual void launch(const gpu_code& code, kernel_kind kind, const launch_shape& shape,
                      void** parameters) = 0;
  // Uninitialised GPU memory, aligned to 256 bytes, to be freed in stream order once the launches are queued.
  // A job asks at most once, before its first launch.
  virtual std::byte* scratch(std::size_t bytes) = 0;
  virtual void zero(std::byte* data, std::size_t bytes) = 0;
  // No element of the job's later launches can stop, so the host need not wait for those.
  virtual void mark_last_stop() {}

 protected:
  ~launch_queue() = default;
};

// A part of a fold's lines, which staging has cut up. The carries have a value for each line.
struct fold_window {
  const std::byte* carry_in = nullptr;  // a scan's or a segment's accumulators so far
  std::byte* carry_out = nullptr;       // takes the accumulators; but for a scan, in place of the output
  std::int64_t whole_length = 0;        // of a line, if the plan has only a part of it
  // For segments: those to do, and the positions that they are cut down to. All, if the count is 0.
  std::int64_t first_segment = 0;
  std::int64_t segment_count = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

struct launch_inputs {
  // The kernel's first parameter: the packet, or a pointer to it in GPU memory.
  const void* state = nullptr;
  kernels::stop_report stops{};
  std::int64_t first_element = 0;  // added to the number of an element that stops
  fold_window window{};
  bool searches = false;  // as in the packet's links
};

// Runs a job of any family. Its `state`, `device` and `stream` are not read.
void launch_job(launch_queue& queue, const job& job, const launch_inputs& inputs);

// Ends a reduction from the carries of its `count` windows, which lie end to end.
void launch_join(launch_queue& queue, const job& job, const launch_inputs& inputs, std::byte* accumulators,
                 std::int64_t count);

// The kernels that copy words of 2^k bytes. See copy_sites.hpp.
const gpu_code& copy_code(std::size_t k);

// Copies operand 0 to operand 1, `item_bytes` to an element, at any alignment. The GPU must be able to
// address both. A source with zero strides makes it a fill.
void launch_copy(launch_queue& queue, const plan& given, std::size_t item_bytes);

void launch_listed_copy(launch_queue& queue, const listed_copy& listed);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
