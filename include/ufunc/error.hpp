// The exceptions that the library throws. They hold plain values, so reading one touches no device.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// Default visibility lets them be caught across shared libraries that hide their symbols.
class [[gnu::visibility("default")]] error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Shapes do not fit, or an axis, index, slice or reshape is bad. Nothing has been written.
class [[gnu::visibility("default")]] shape_error : public error {
 public:
  using error::error;
};

// The GPU was demanded and cannot be used, or the function has no kernel.
class [[gnu::visibility("default")]] gpu_unavailable : public error {
 public:
  using error::error;
};

// A kernel gave up on an element. The GPU is still usable.
class [[gnu::visibility("default")]] kernel_error : public error {
 public:
  kernel_error(const std::string& message, const std::string& file_name, int line_number,
               std::int64_t element_index)
      : error(message), file_(file_name), line_(line_number), element_(element_index) {}

  const char* file() const noexcept { return file_.what(); }
  int line() const noexcept { return line_; }
  // The row-major index in the call's shape.
  std::int64_t element() const noexcept { return element_; }

 private:
  std::runtime_error file_;  // a string whose copy cannot throw
  int line_;
  std::int64_t element_;
};

class [[gnu::visibility("default")]] out_of_device_memory : public error {
 public:
  out_of_device_memory(const std::string& message, std::size_t requested, std::size_t available)
      : error(message), bytes_requested_(requested), bytes_free_(available) {}

  std::size_t bytes_requested() const noexcept { return bytes_requested_; }
  std::size_t bytes_free() const noexcept { return bytes_free_; }

 private:
  std::size_t bytes_requested_;
  std::size_t bytes_free_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
