// Launches in a real stream. The device's context must be current.
#pragma once

#include "../kernels/parameters.hpp"
#include "../launch/launch.hpp"
#include "../memory/memory.hpp"
#include "../memory/stream_marks.hpp"
#include "../modules/modules.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class stream_queue final : public launch_queue {
 public:
  stream_queue(device& gpu, CUstream stream) : gpu_(gpu), stream_(stream) {}

  device_limits limits() const override { return gpu_.limits; }
  const policy& tuning() const override { return gpu_.tuning; }

  void launch(const gpu_code& code, kernel_kind kind, const launch_shape& shape, void** parameters) override {
    CUfunction function = find_kernel(code, gpu_, kernel_suffix(kind));
    // A kernel with a large stack takes memory at its launch.
    check(retry_with_pool_trimmed(gpu_,
                                  [&] {
                                    return driver.LaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1,
                                                               1, shape.shared_bytes, stream_, parameters,
                                                               nullptr);
                                  }),
          "cuLaunchKernel");
  }

  std::byte* scratch(std::size_t bytes) override {
    if (bytes <= scratch_bytes_) return scratch_.data();
    scratch_ = device_buffer(gpu_, bytes, stream_);
    scratch_bytes_ = bytes;
    return scratch_.data();
  }

  void zero(std::byte* data, std::size_t bytes) override {
    UFUNC_CUDA(MemsetD8Async, device_address(data), 0, bytes, stream_);
  }

  void mark_last_stop() override {
    last_stop_ = std::make_shared<stream_mark>(gpu_);
    UFUNC_CUDA(EventRecord, last_stop_->event(), stream_);
  }
  const mark_pointer& last_stop() const { return last_stop_; }

 private:
  device& gpu_;
  CUstream stream_;
  device_buffer scratch_;  // kept for a job's later windows, which so cannot run out of memory half way
  std::size_t scratch_bytes_ = 0;
  mark_pointer last_stop_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
