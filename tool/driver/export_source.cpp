// See export_source.hpp.
#include "export_source.hpp"

#include "../ir/host_target.hpp"
#include "compiler_identity.hpp"
#include "compiler_target.hpp"
#include "flag_rules.hpp"
#include "process.hpp"
#include "transform_file.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>

namespace ufunc::tool {
namespace {

bool compile_alone(compiler_command command, const command_word& source, const std::string& output,
                   const char* flag) {
  using kind = command_word::kind;
  std::erase_if(command.words,
                [](const command_word& word) { return word.role != kind::flag || word.is_for_link; });
  std::vector<std::string> words = command.flattened();
  words.insert(words.end(), {flag, "-c", "-o", output, "-x", source.role == kind::c_source ? "c" : "c++",
                             source.given[0]});
  if (command.is_clang) words.emplace_back("-Qunused-arguments");
  return run_program(words) == 0;
}

// What Clang would do differently from the user's compiler, with no error.
std::string obstacle_in_command(const compiler_command& command) {
  if (host_for(command.target) == nullptr) return target_refusal(command.target);
  if (command.uses_coverage)
    return "it is built for coverage or profiling, whose counters Clang's do not mix with";
  if (const std::string flag = flag_that_clang_lacks(command); !flag.empty())
    return "Clang cannot follow " + flag;
  for (const command_word& word : command.words) {
    if (word.given[0] == "-fcx-fortran-rules")
      return "-fcx-fortran-rules cannot be followed in exported code";
  }
  return {};
}

}  // namespace

bool is_compiler_probe(const std::string& source) {
  const llvm::StringRef name = llvm::sys::path::stem(source);
  return name == "conftest" || name.starts_with("sanitycheck") ||
         (name.starts_with("CMake") && name.contains("Compiler"));
}

bool export_source(const compiler_command& command, const command_word& source, const std::string& output,
                   const options& chosen) {
  if (!compile_alone(command, source, output, "-fsyntax-only")) return false;
  const bool is_c = source.role == command_word::kind::c_source;
  const compiler_command whole = with_hidden_flags(command, is_c ? source_language::c : source_language::cxx);
  std::string obstacle = obstacle_in_command(whole);
  if (obstacle.empty()) {
    std::string error;
    const auto transform = [&](llvm::Module& file, source_facts& facts, back_end& /*rest*/) {
      return export_file(file, facts, chosen, obstacle);
    };
    if (!compile_file(export_arguments(whole, source, output), transform, &error)) {
      if (error.empty()) return false;
      obstacle = "Clang cannot compile it: " + error;
    }
  }
  if (obstacle.empty()) return true;
  fmt::print(stderr, "ufuncc: note: {} is built but not exported, because {}\n", source.given[0], obstacle);
  return compile_alone(command, source, output, "-w");
}

}  // namespace ufunc::tool
