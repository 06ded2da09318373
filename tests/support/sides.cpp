// See sides.hpp.
#include "sides.hpp"

#include "printed_backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <deque>

namespace ufunc::test {
namespace {

enum class side_kind : std::uint8_t { cpu, gpu, printed };

struct side_case {
  std::string name;
  side_test test;
  side_kind kind;
  detail::isa set;  // of a case on the CPU
};

std::deque<side_case>& side_cases() {
  static std::deque<side_case> cases;
  return cases;
}

// Puts the process's settings back, however the test ends.
class settings_guard {
 public:
  settings_guard() = default;
  settings_guard(const settings_guard&) = delete;
  settings_guard& operator=(const settings_guard&) = delete;
  ~settings_guard() {
    detail::installed_backend = backend_;
    detail::settings().target = target_;
    detail::set_widest_isa(isa_);
    detail::set_thread_count(threads_);
  }

 private:
  detail::backend* backend_ = detail::gpu_backend();
  place target_ = detail::settings().target;
  detail::isa isa_ = detail::widest_isa();
  int threads_ = detail::thread_count();
};

// `automatic` means the side, so that a test's calls need no option.
void run_on(const side& here, side_test test) {
  detail::settings().target = here.where;
  detail::last_run_record = {};
  test(here);
  if (detail::last_run_record.why != detail::cause::no_call_yet) CHECK(last_run().place == here.where);
}

void run_case(const side_case& chosen) {
  const settings_guard guard;
  if (chosen.kind == side_kind::gpu) {
    NEED_GPU();
    return run_on({gpu}, chosen.test);
  }
  if (chosen.kind == side_kind::printed) {
#ifdef UFUNC_WITH_CUDA
    detail::installed_backend = printed_backend();
    if (detail::gpu_backend() != nullptr) return run_on({gpu, true}, chosen.test);
#endif
    SKIP("no kernels were printed, or no compiler is here for them");
  }
  if (!detail::set_widest_isa(chosen.set)) SKIP("this machine lacks the instruction set");
  // One thread, a few, and more than most machines that run this have. A lone instruction set gets a few.
  constexpr std::array threads{1, 3, 8};
  detail::set_thread_count(threads[detail::isa_names.size() == 1 ? 1 : static_cast<std::size_t>(chosen.set)]);
  run_on({cpu}, chosen.test);
}

void run_current_case() {
  for (const side_case& next : side_cases()) {
    if (next.name == doctest::getContextOptions()->currentTest->m_name) return run_case(next);
  }
}

}  // namespace

std::string output_of(void (*action)()) {
  std::fflush(stdout);
  const int saved = dup(STDOUT_FILENO);
  const int captured = memfd_create("output", 0);
  dup2(captured, STDOUT_FILENO);
  action();
  std::fflush(stdout);
  dup2(saved, STDOUT_FILENO);
  close(saved);
  std::string text = detail::read_small_file("/proc/self/fd/" + std::to_string(captured));
  close(captured);
  return text;
}

bool builds_kernels() {
#ifdef UFUNC_WITH_CUDA
  return true;
#else
  return false;
#endif
}

int add_cases(const char* name, const char* file, int line, side_test test, bool has_kernels) {
  const auto add = [&](const std::string& label, side_kind kind, detail::isa set = {}) {
    const side_case& added = side_cases().emplace_back(side_case{"[" + label + "] " + name, test, kind, set});
    doctest::detail::regTest(doctest::detail::TestCase(run_current_case, file, static_cast<unsigned>(line),
                                                       doctest_detail_test_suite_ns::getCurrentTestSuite()) *
                             added.name.c_str());
  };
  for (std::size_t set = 0; set < detail::isa_names.size(); ++set)
    add(detail::isa_names[set], side_kind::cpu, static_cast<detail::isa>(set));
  if (!has_kernels) return 0;
  add("gpu", side_kind::gpu);
  add("printed", side_kind::printed);
  return 0;
}

}  // namespace ufunc::test
