// What a GPU is like, as far as launches and copies care.
#pragma once

#include <ufunc/detail/abi.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct device_limits {
  int architecture = 0;  // 90 for compute capability 9.0
  int multiprocessors = 0;
  double memory_bytes_a_second = 0;  // the peak
  bool reads_pageable_memory = false;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
