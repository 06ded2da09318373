// See build.hpp.
#include "build.hpp"

#include "../front/compile_file.hpp"
#include "../front/survey_file.hpp"
#include "../ir/host_target.hpp"
#include "../settings/installation.hpp"
#include "compiler_command.hpp"
#include "compiler_identity.hpp"
#include "compiler_target.hpp"
#include "export_source.hpp"
#include "fitting_runtime.hpp"
#include "flag_rules.hpp"
#include "link_program.hpp"
#include "process.hpp"
#include "transform_file.hpp"

#include <fmt/format.h>
#include <llvm/Support/MemoryBuffer.h>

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

// Throws if the source, which includes ufunc, cannot be built as the command asks.
void check_source(const compiler_command& command, const std::string& source, module_use modules) {
  const auto refuse = [&](const std::string& cause, const char* fix) {
    throw std::runtime_error(fmt::format("cannot give {} its kernels, because {}; {}", source, cause, fix));
  };
  const char* const without_flag = "build this file without that flag, or header-only without ufuncc";
  if (const std::string flag = flag_that_clang_lacks(command); !flag.empty())
    refuse("Clang, which compiles it, cannot follow " + flag, without_flag);
  if (const std::string flag = flag_that_runtime_lacks(command); !flag.empty())
    refuse("ufunc's runtime library cannot follow " + flag, without_flag);
  if (modules == module_use::provides) {
    refuse(
        "it provides a C++20 module, and only your own compiler can write that for the files that import it",
        command.is_clang ? "move its ufunc calls to an implementation unit or an ordinary source file"
                         : "move its ufunc calls to a source file that imports no module");
  }
  if (modules == module_use::imports && !command.is_clang) {
    refuse("it imports a C++20 module, and Clang, which compiles it, cannot read those of g++",
           "move its ufunc calls to a source file that imports no module");
  }
  for (const std::string& flag : flags_without_effect(command))
    fmt::print(stderr, "ufuncc: note: {} has no effect on {}, because Clang compiles it\n", flag, source);
}

// Its macros have already chosen a header-only build.
void check_preprocessed(const command_word& word) {
  const std::string& file = word.given[0];
  if (word.language.empty() ? !file.ends_with(".ii") : word.language != "c++-cpp-output") return;
  const auto text = llvm::MemoryBuffer::getFile(file);
  if (!text || !(*text)->getBuffer().contains("this file was compiled without ufuncc")) return;
  throw std::runtime_error(fmt::format(
      "cannot give {} its kernels, because it is already preprocessed; give ufuncc its source", file));
}

// The user's compiler takes the inputs that are left. The headers fail if it then reads them, so that nothing
// is built header-only in silence. An object in the place of a source has also ended the effect of -x.
void prepare_inputs_that_are_left(compiler_command& command) {
  using kind = command_word::kind;
  if (command.stage == goal::other ? command.writes_other_code : command.has(kind::cxx_source))
    command.words.push_back({.given = {"-DUFUNC_DETAIL_LEFT_BY_UFUNCC"}, .for_clang = {}});
  bool has_lost_language = false;
  for (command_word& word : command.words) {
    if (word.role == kind::flag || word.role == kind::output) continue;
    if (word.given[0] == "-") rewind_standard_input();
    if (word.given.size() > 1) {
      has_lost_language = true;
    } else if (has_lost_language && !word.language.empty()) {
      word.given.insert(word.given.begin(), {"-x", word.language});
    }
  }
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
  if (source == "-") rewind_standard_input();
  const file_survey survey = arguments.empty() ? file_survey{} : survey_file(arguments);
  if (!survey.includes_ufunc) {
    if (!chosen.exports || chosen.emit_cuda || command.stage == goal::assembly || is_compiler_probe(source) ||
        source == "-")
      return outcome::left;
    if (survey.modules != module_use::none) {
      fmt::print(stderr, "ufuncc: note: {} is built but not exported, because it uses C++20 modules\n",
                 source);
      return outcome::left;
    }
    return export_source(given, word, output, chosen) ? outcome::built : outcome::failed;
  }
  if (host_for(command.target) == nullptr) {
    throw std::runtime_error(
        fmt::format("cannot build {}, because {}; to build it header-only, for the CPU alone, "
                    "leave ufuncc out and add '-pthread -I {}'",
                    source, target_refusal(command.target), include_folder()));
  }
  check_source(command, source, survey.modules);
  if (source == "-") rewind_standard_input();
  if (!identity_of(given, source_language::cxx).has_answered) {
    fmt::print(
        stderr,
        "ufuncc: note: '{}' does not answer '-E --verbose' as GCC and Clang do, so {} gets this machine's "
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
  if (compile_file(arguments, transform)) return outcome::built;
  if (llvm::is_contained(command.flattened(), "-fpermissive") && !command.is_clang)
    fmt::print(stderr, "ufuncc: note: Clang compiles {}, and forgives less than g++ does with -fpermissive\n",
               source);
  return outcome::failed;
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
  const auto is_source = [](const command_word& word) {
    return word.role == kind::cxx_source || word.role == kind::c_source;
  };
  // One output cannot serve several sources, as the compiler will say.
  if (!links && command.stage != goal::other && !command.output.empty() &&
      llvm::count_if(command.words, is_source) > 1)
    return run_program(command.flattened());
  std::deque<temporary_file> objects;
  bool compiled_any = false;
  for (command_word& word : command.words) {
    if (command.stage == goal::other) break;
    if (word.role == kind::other_input) check_preprocessed(word);
    if (!is_source(word)) continue;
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
  prepare_inputs_that_are_left(command);
  if (links && target != nullptr) return link_program(std::move(command), chosen);
  if (command.stage == goal::other) command.words.push_back({.given = own_header_flags(), .for_clang = {}});
  return run_program(command.flattened());
}

}  // namespace ufunc::tool
