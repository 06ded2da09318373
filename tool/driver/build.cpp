// See build.hpp.
#include "build.hpp"

#include "../front/compile_file.hpp"
#include "../host_target.hpp"
#include "../transform_file.hpp"
#include "compiler_command.hpp"
#include "compiler_identity.hpp"
#include "compiler_target.hpp"
#include "export_source.hpp"
#include "fitting_runtime.hpp"
#include "installation.hpp"
#include "link_program.hpp"
#include "process.hpp"

#include <fmt/format.h>

#include <deque>
#include <filesystem>

namespace ufunc::tool {
namespace {

using goal = compiler_command::goal;

std::string output_for(const compiler_command& command, const std::string& source) {
  if (!command.output.empty()) return command.output;
  return std::filesystem::path(source).filename().replace_extension(command.stage == goal::assembly ? "s"
                                                                                                    : "o");
}

bool has_inputs(const compiler_command& command) {
  using kind = command_word::kind;
  const auto is_library = [](const command_word& word) { return word.given[0].starts_with("-l"); };
  return command.has(kind::cxx_source) || command.has(kind::c_source) || command.has(kind::other_input) ||
         (command.stage == goal::link && llvm::any_of(command.words, is_library));
}

enum class outcome : std::uint8_t { left, built, failed };

// Builds a source unless it is for the user's compiler.
outcome build_source(const compiler_command& given, const command_word& word, const std::string& output,
                     const options& chosen) {
  const std::string& source = word.given[0];
  const bool is_cxx = word.role == command_word::kind::cxx_source;
  const compiler_command command = is_cxx ? with_hidden_flags(given, source_language::cxx) : given;
  const std::vector<std::string> arguments =
      is_cxx ? clang_arguments(command, source, output) : std::vector<std::string>{};
  if (arguments.empty() || !includes_ufunc(arguments)) {
    if (!chosen.exports || chosen.emit_cuda || command.stage == goal::assembly || is_compiler_probe(source))
      return outcome::left;
    return export_source(given, word, output, chosen) ? outcome::built : outcome::failed;
  }
  if (host_for(command.target) == nullptr) {
    throw std::runtime_error(
        fmt::format("cannot build {}, because {}; to build it header-only, for the CPU alone, "
                    "leave ufuncc out and add '-pthread -I {}'",
                    source, target_refusal(command.target), include_folder()));
  }
  if (!identity_of(given, source_language::cxx).has_answered) {
    fmt::print(stderr,
               "ufuncc: note: '{}' does not answer '-E -v' as GCC and Clang do, so {} gets this machine's "
               "system headers\n",
               command.program.back(), source);
  }
  if (command.uses_coverage) {
    fmt::print(stderr,
               "ufuncc: note: {} gets no coverage counters, because Clang's do not mix with the compiler's\n",
               source);
  }
  const auto transform = [&](llvm::Module& file, source_facts& facts, back_end& rest) {
    return transform_file(file, facts, rest, chosen);
  };
  return compile_file(arguments, transform) ? outcome::built : outcome::failed;
}

}  // namespace

std::string runtime_library_for(const std::vector<std::string>& compiler) {
  const compiler_command command = parse_command(compiler);
  const llvm::Triple triple = target_of(command);
  const host_target* const target = host_for(triple);
  if (target == nullptr) {
    throw std::runtime_error("there is no runtime library, because " + target_refusal(triple) +
                             "; build header-only, for the CPU alone");
  }
  choose_host(*target, triple);
  return fitting_runtime(command, abi_tag_of(command), "the program");
}

int build(options chosen) {
  using kind = command_word::kind;
  const compiler_command as_given = parse_command(chosen.command);
  compiler_command command = as_given;
  // For any other machine, only the files that do not include ufunc can be built.
  const host_target* const target = host_for(command.target);
  if (target != nullptr) choose_host(*target, command.target);
  const bool links = chosen.links_at_once = command.stage == goal::link;
  std::deque<temporary_file> objects;
  bool compiled_any = false;
  for (command_word& word : command.words) {
    if ((word.role != kind::cxx_source && word.role != kind::c_source) || command.stage == goal::other)
      continue;
    const std::string output = links ? objects.emplace_back("o").path() : output_for(command, word.given[0]);
    const outcome result = build_source(as_given, word, output, chosen);
    if (result == outcome::failed) return 1;
    if (result == outcome::left) continue;
    compiled_any = true;
    word.role = links ? kind::other_input : kind::flag;
    word.given = links ? std::vector<std::string>{"-x", "none", output} : std::vector<std::string>{};
  }
  if (chosen.emit_cuda) {
    if (!compiled_any) throw std::runtime_error("--emit-cuda needs a C++ file that includes ufunc");
    return 0;
  }
  std::erase_if(command.words, [](const command_word& word) { return word.given.empty(); });
  if (!has_inputs(command)) return compiled_any ? 0 : run_program(command.flattened());
  if (links && target != nullptr) return link_program(std::move(command), chosen);
  if (command.stage == goal::other) command.words.push_back({.given = own_header_flags(), .for_clang = {}});
  return run_program(command.flattened());
}

}  // namespace ufunc::tool
