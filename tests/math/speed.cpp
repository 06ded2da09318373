// Times each function, or those that the arguments name, against the vector function of glibc's libmvec at
// the same width, on one thread and on typical arguments that fit the cache. A ratio below 1 means that the
// ufunc is the quicker, although its time includes that of making the call.
#include "sites.hpp"

#include <ufunc/ufunc.hpp>

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <ctime>

using namespace ufunc::test;
using ufunc::detail::isa;

namespace {

constexpr std::size_t count = 8192;

// A function of one argument ignores the second register. A vector is passed in a register only by a function
// that is built for its width.
#define DEFINE_LOOP(name, features, bytes)                                                         \
  template <class T>                                                                               \
  [[gnu::target(features)]] void name(void* symbol, const T* first, const T* second, T* results) { \
    using lanes [[gnu::vector_size(bytes)]] = double;                                              \
    const auto function = reinterpret_cast<lanes (*)(lanes, lanes)>(symbol);                       \
    for (std::size_t i = 0; i < count; i += (bytes) / sizeof(T)) {                                 \
      lanes x;                                                                                     \
      lanes y;                                                                                     \
      std::memcpy(&x, first + i, bytes);                                                           \
      std::memcpy(&y, second + i, bytes);                                                          \
      const lanes result = function(x, y);                                                         \
      std::memcpy(results + i, &result, bytes);                                                    \
    }                                                                                              \
  }
DEFINE_LOOP(avx2_loop, "avx2", 32)
DEFINE_LOOP(avx512_loop, "avx512f", 64)

// It is opened by name, so that this program starts where libmvec is old or missing.
template <class T>
void* libmvec_symbol(const math_function& function, isa width) {
  static void* const library = dlopen("libmvec.so.1", RTLD_NOW);
  const bool is_wide = width == isa::avx512;
  const std::string name = (is_wide ? "_ZGVeN" : "_ZGVdN") + std::to_string((is_wide ? 64 : 32) / sizeof(T)) +
                           (function.takes == operands::one ? "v_" : "vv_") + function.name +
                           (sizeof(T) == sizeof(float) ? "f" : "");
  return library != nullptr ? dlsym(library, name.c_str()) : nullptr;
}

double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e9 + static_cast<double>(now.tv_nsec);
}

// In nanoseconds an element. Reading the clock takes as long as many elements do.
template <class Call>
double time_of(const Call& call) {
  constexpr int calls = 16;
  const double start = thread_nanoseconds();
  for (int made = 0; made < calls; ++made) call();
  return (thread_nanoseconds() - start) / (calls * count);
}

template <class T>
void compare(const math_function& function, isa width) {
  const arguments<T> given = typical_arguments<T>(function, count);
  const T* second = function.takes == operands::one ? given.x.data() : given.y.data();
  std::vector<T> results(count);
  void* const symbol = libmvec_symbol<T>(function, width);
  const auto loop = width == isa::avx512 ? avx512_loop<T> : avx2_loop<T>;
  double ours = INFINITY;
  double theirs = INFINITY;
  // They take turns, so that both meet the same clock speeds and the same neighbours.
  for (const double end = thread_nanoseconds() + 60e6; thread_nanoseconds() < end;) {
    ours = std::min(ours, time_of([&] { evaluate(function.id, given, results, ufunc::cpu); }));
    if (symbol != nullptr)
      theirs = std::min(theirs, time_of([&] { loop(symbol, given.x.data(), second, results.data()); }));
  }
  if (symbol != nullptr) {
    std::printf("  %8.3f %8.3f %6.2f", ours, theirs, ours / theirs);
  } else {
    std::printf("  %8.3f %8s %6s", ours, "-", "-");
  }
}

}  // namespace

int main(int argc, char** argv) {
  ufunc::detail::set_thread_count(1);
  for (const isa width : {isa::avx2, isa::avx512}) {
    if (!ufunc::detail::set_widest_isa(width)) continue;
    std::printf("%-8s  %8s %8s %6s  %8s %8s %6s\n", ufunc::detail::isa_name(width), "float ns", "libmvec",
                "ratio", "double", "libmvec", "ratio");
    for (const math_function& function : math_functions) {
      if (function.called_at != site::own || !is_named(function, argc, argv)) continue;
      std::printf("%-8s", function.name);
      compare<float>(function, width);
      compare<double>(function, width);
      std::printf("\n");
      std::fflush(stdout);
    }
  }
}
