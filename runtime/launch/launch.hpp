// Turns a job whose operands a GPU can address into kernel launches. Nothing here calls the driver or waits.
#pragma once

#include "../kernels/kernel_kind.hpp"

#include <ufunc/detail/backend.hpp>

#include <cstddef>
#include <cstdint>

namespace ufunc::detail::cuda {

// One-dimensional. The shared memory is dynamic, and never more than the 48 KiB that need no opt-in.
struct launch_shape {
  std::uint32_t blocks = 1;
  std::uint32_t threads = 1;
  std::uint32_t shared_bytes = 0;
};

// A stream of one device, as launches see it. Each function may throw the library's errors.
class launch_queue {
 public:
  virtual int multiprocessors() const = 0;
  // `parameters` is cuLaunchKernel's. `code` is a job's, or that of a prebuilt copy, which nobody has loaded.
  virtual void launch(const gpu_code& code, kernel_kind kind, const launch_shape& shape,
                      void** parameters) = 0;
  // Uninitialised GPU memory, aligned to 256 bytes, to be freed in stream order once the launches are queued.
  // A job asks at most once, before its first launch.
  virtual std::byte* scratch(std::size_t bytes) = 0;
  virtual void zero(std::byte* data, std::size_t bytes) = 0;

 protected:
  ~launch_queue() = default;
};

// A failure word lies in GPU memory and starts as `no_failure`. Kernels lower it atomically to
// element << 16 | failure site, so it ends as the first element in the plan's row-major order.
inline constexpr std::uint64_t no_failure = ~std::uint64_t{0};
failure decode_failure(const gpu_code& code, std::uint64_t word);

struct launch_inputs {
  // The state image, padded to a multiple of 16 bytes: in host memory if its size is at most
  // max_parameter_state_bytes, else in GPU memory.
  const void* state_image = nullptr;
  std::uint64_t* failure_word = nullptr;  // may be null if the site has no failure site
  // For a job that staging has cut from a larger one. `first_element` is added to a failing element's number.
  // A scan cut along its kept axes keeps its bits if `uncut` is the plan that it came from.
  std::int64_t first_element = 0;
  const plan* uncut = nullptr;
};

// Runs a job of any family. Its `state`, `device` and `stream` are not read.
void launch_job(launch_queue& queue, const job& work, const launch_inputs& inputs);

// Copies operand 0 to operand 1, `item_bytes` to an element, at any alignment. The GPU must be able to
// address both. A source with zero strides makes it a fill.
void launch_copy(launch_queue& queue, const plan& loops, std::size_t item_bytes);

// A reduction or a scan that sees its folded axes a window at a time, with the bits that launch_job gives.
// A position counts the folded axes in row-major order. Cutting kept axes needs none of this: each part is a
// job of its own.
class windowed_fold {
 public:
  // `work` and what it points to must outlive this. So must the scratch memory, which is taken from `queue`
  // now. The addresses in its plan are not used.
  windowed_fold(launch_queue& queue, const job& work, const launch_inputs& inputs);

  // Every window starts at a multiple of this power of two, and ends at one or at the last position.
  std::int64_t granule() const;

  // Folds positions [first, first + count). `window` has the whole job's shape; its addresses and strides
  // need lead to GPU memory only for these positions, so `data` may lie outside any buffer. A scan writes the
  // window's part of its output, and a reduction ignores its output. Each window must run after the one
  // before it, in stream order, and the first after the constructor's work.
  void launch(launch_queue& queue, const plan& window, std::int64_t first, std::int64_t count) const;

  // After the last window, writes a reduction's result to `output`. Does nothing for a scan.
  void finish(launch_queue& queue, const operand& output) const;

 private:
  job work_;
  launch_inputs inputs_;
  int multiprocessors_;
  std::byte* scratch_ = nullptr;
};

}  // namespace ufunc::detail::cuda
