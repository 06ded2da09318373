// ufuncc's steps by name, and the watching of them: --print-after, --time-steps and --verify-steps.
#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace llvm {
class Module;
}

namespace ufunc::tool {

// In the order in which they run. All but the first two and the last two run for each call site. A link
// starts with the second in place of the first.
enum class step : std::uint8_t {
  find_sites,
  merge,
  extract,
  normalise,
  gpu_prepare,
  gpu_optimise,
  gpu_resolve_calls,
  gpu_translate,
  gpu_teams,
  gpu_print,
  cpu_optimise,
  cpu_vectorise,
  cpu_assemble,
  nvrtc,
  emit,
};

inline constexpr auto step_names = std::to_array<std::string_view>(
    {"find-sites", "merge", "extract", "normalise", "gpu-prepare", "gpu-optimise", "gpu-resolve-calls",
     "gpu-translate", "gpu-teams", "gpu-print", "cpu-optimise", "cpu-vectorise", "cpu-assemble", "nvrtc",
     "emit"});

using step_set = std::bitset<step_names.size()>;

// A list such as "extract,gpu-print", or "all". Throws std::runtime_error for a name that it does not know.
step_set parse_steps(std::string_view list);

struct step_watch {
  step_set printed;
  bool times = false;
  bool verifies = false;
};

// Two threads may use it at once, if they run different steps.
class step_runner {
 public:
  explicit step_runner(step_watch watch) : watch_(watch) {}

  // `subject` is the name of the site or of the file. The action returns the module that it has made or
  // changed.
  void run(step which, std::string_view subject, const std::function<const llvm::Module*()>& action);
  // For a step that changes a module.
  void run(step which, std::string_view subject, const llvm::Module& module,
           const std::function<void()>& action);
  // For a step that makes text.
  std::string write(step which, std::string_view subject, const std::function<std::string()>& action);

  // Prints a line for each step, if the times were asked for.
  void report_times() const;

 private:
  void time(step which, const std::function<void()>& action);
  bool announce(step which, std::string_view subject) const;

  step_watch watch_;
  std::array<std::chrono::duration<double>, step_names.size()> spent_{};
};

}  // namespace ufunc::tool
