// See steps.hpp.
#include "steps.hpp"

#include "../ir/llvm_versions.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

namespace ufunc::tool {
namespace {

std::size_t index_of(step which) { return static_cast<std::size_t>(which); }

}  // namespace

step_set parse_steps(std::string_view list) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(list, words, ",; \t\r\n");
  if (words.empty()) words.emplace_back();
  step_set steps;
  for (const llvm::StringRef word : words) {
    std::string name = word.lower();
    std::ranges::replace(name, '_', '-');
    const auto* found = llvm::find(step_names, name);
    if (name == "all") {
      steps.set();
    } else if (found != step_names.end()) {
      steps.set(static_cast<std::size_t>(found - step_names.begin()));
    } else {
      throw std::runtime_error(fmt::format("there is no step '{}'; give 'all', or some of {}", word.str(),
                                           fmt::join(step_names, ", ")));
    }
  }
  return steps;
}

void step_runner::time(step which, const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  const auto stop =
      at_scope_exit([&] { spent_[index_of(which)] += std::chrono::steady_clock::now() - start; });
  action();
}

bool step_runner::announce(step which, std::string_view subject) const {
  if (watch_.printed[index_of(which)])
    llvm::errs() << "*** after " << step_names[index_of(which)] << ": " << subject << "\n";
  return watch_.printed[index_of(which)];
}

void step_runner::run(step which, std::string_view subject,
                      const std::function<const llvm::Module*()>& action) {
  const llvm::Module* module = nullptr;
  time(which, [&] { module = action(); });
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (announce(which, subject)) llvm::errs() << (stream << *module, std::exchange(text, {}));
  if (watch_.verifies && llvm::verifyModule(*module, &stream)) {
    throw std::runtime_error(fmt::format("the step {} made bad IR for {}; this is a bug in ufunc:\n{}",
                                         step_names[index_of(which)], subject, text));
  }
}

void step_runner::run(step which, std::string_view subject, const llvm::Module& module,
                      const std::function<void()>& action) {
  run(which, subject, [&] {
    action();
    return &module;
  });
}

std::string step_runner::write(step which, std::string_view subject,
                               const std::function<std::string()>& action) {
  std::string text;
  time(which, [&] { text = action(); });
  if (announce(which, subject)) llvm::errs() << text;
  return text;
}

void step_runner::report_times() const {
  for (std::size_t index = 0; watch_.times && index < step_names.size(); ++index)
    fmt::print(stderr, "ufuncc: {:<18}{:9.3f} s\n", step_names[index], spent_[index].count());
}

}  // namespace ufunc::tool
