// NVRTC, opened at run time: by ufuncc for every kernel, and by a program only when none of its images loads.
// This needs no CUDA header, so it builds on a machine without the toolkit.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <memory>
#include <string>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct compile_target {
  int architecture = 0;  // 90 for sm_90 or compute_90
  bool is_ptx = false;
};

struct compile_result {
  bool succeeded = false;
  std::string image;  // a cubin, or PTX with its final null
  std::string log;
};

struct nvrtc_search {
  std::string folder;    // tried first, before the loader's path, CUDA_HOME, CUDA_PATH and /usr/local/cuda*
  int newest_major = 0;  // if not 0, later versions are passed over: a driver cannot load what they make
};

class nvrtc {
 public:
  // Never throws for want of the library: see `is_loaded`.
  explicit nvrtc(const nvrtc_search& search = {});

  bool is_loaded() const { return api_ != nullptr; }
  // Why it is not loaded.
  const std::string& reason() const { return reason_; }
  const std::string& path() const { return path_; }
  // 13000 for CUDA 13.0.
  int version() const { return version_; }
  // In rising order.
  const std::vector<int>& architectures() const { return architectures_; }

  // Compiles C++20 without fused multiply-add; functions need no `__device__`. Several threads may compile at
  // once. It never initialises the driver.
  compile_result compile(const std::string& source, compile_target target) const;

 private:
  struct api;

  bool try_library(const std::string& file, int newest_major);
  std::vector<std::string> options_for(compile_target target) const;
  compile_result compile_here(const std::string& source, compile_target target) const;

  std::shared_ptr<const api> api_;
  std::string reason_;
  std::string path_;
  int version_ = 0;
  std::vector<int> architectures_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
