// Runs a test on every side: the CPU with each instruction set, the GPU, and the printed CUDA on the host.
#pragma once

#include "skip.hpp"

#include <doctest/doctest.h>
#include <ufunc/ufunc.hpp>

#include <cmath>
#include <random>

namespace ufunc::test {

struct side {
  place where;
  bool is_emulated = false;

  auto on() const { return ufunc::on(where); }
  template <class Operand>
  auto put(const Operand& operand) const {
    return to(where, operand);
  }
  template <class T>
  array<T> put(std::initializer_list<T> values) const {
    return to(where, values);
  }
  // Enough elements for many threads and blocks; emulated threads are slow.
  std::int64_t many() const { return is_emulated ? 40'003 : (1 << 20) + 3; }
  bool is_real_gpu() const { return where.is_gpu() && !is_emulated; }
};

bool builds_kernels();

// Sets the number of threads until the end of the scope. Each case of TEST_EVERYWHERE has such a scope
// already.
class thread_count_scope {
 public:
  explicit thread_count_scope(int threads) { detail::set_thread_count(threads); }
  thread_count_scope(const thread_count_scope&) = delete;
  thread_count_scope& operator=(const thread_count_scope&) = delete;
  ~thread_count_scope() { detail::set_thread_count(before_); }

 private:
  int before_ = detail::thread_count();
};

using side_test = void (*)(const side&);

// Registers a case for each side. Those that this machine or this build lacks report a skip. Each ends by
// checking that the thread's last call ran on its side.
int add_cases(const char* name, const char* file, int line, side_test test, bool has_kernels);

template <class T>
std::vector<T> random_values(std::int64_t count, double low, double high, unsigned seed = 1) {
  std::mt19937 bits(seed);
  std::vector<T> values(static_cast<std::size_t>(count));
  // These are the values of std::uniform_real_distribution, which takes two logarithms of long doubles for
  // each. AArch64 computes those in software.
  for (T& value : values) {
    const auto lower_half = static_cast<double>(bits());
    const double fraction = (lower_half + static_cast<double>(bits()) * 0x1p32) * 0x1p-64;
    value = static_cast<T>(fraction * (high - low) + low);
  }
  return values;
}

template <class Make>
auto tabulate(std::int64_t count, const Make& make) {
  std::vector<decltype(make(std::size_t{}))> values;
  values.reserve(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) values.push_back(make(i));
  return values;
}

// What `action` writes to standard output.
std::string output_of(void (*action)());

// The text of the exception that `action` throws, or "nothing was thrown".
template <class Error, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Error& thrown) {
    return thrown.what();
  }
  return "nothing was thrown";
}

}  // namespace ufunc::test

template <class T>
struct doctest::StringMaker<std::vector<T>> {
  static String convert(const std::vector<T>& values) {
    String text = "{";
    for (std::size_t i = 0; i < values.size() && i < 12; ++i)
      text += toString(static_cast<T>(values[i])) + " ";
    return text + "} of " + toString(values.size());
  }
};

template <>
struct doctest::StringMaker<ufunc::shape> {
  static String convert(const ufunc::shape& extents) { return to_string(extents).c_str(); }
};

#ifdef UFUNC_COMPILED_BY_UFUNCC
#define HAS_KERNELS true
#else
#define HAS_KERNELS false
#endif

#define TEST_EVERYWHERE_AS(function, name)                                     \
  static void function(const ufunc::test::side& here);                         \
  static const int DOCTEST_CAT(function, _added) =                             \
      ufunc::test::add_cases(name, __FILE__, __LINE__, function, HAS_KERNELS); \
  static void function([[maybe_unused]] const ufunc::test::side& here)

// The body sees `here`, a side.
#define TEST_EVERYWHERE(name) TEST_EVERYWHERE_AS(DOCTEST_ANONYMOUS(everywhere_), name)

#define CHECK_FAILS(Error, words, ...)                                                     \
  CHECK(ufunc::test::message_of<Error>([&] { static_cast<void>(__VA_ARGS__); }).c_str() == \
        doctest::Contains(words))

// For what only a function with a kernel is promised, even on the CPU.
#define NEED_KERNELS() \
  if (!ufunc::test::builds_kernels()) SKIP("ufunc was built without the CUDA toolkit")

#define NEED_GPU() \
  if (!ufunc::gpu_status().available) SKIP("no GPU")
