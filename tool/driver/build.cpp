// See build.hpp.
#include "build.hpp"

#include "../front/compile_file.hpp"
#include "../transform_file.hpp"
#include "compiler_command.hpp"
#include "installation.hpp"
#include "process.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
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

bool calls_llvm_openmp(const command_word& word) {
  const std::string& file = word.given.size() > 2 ? word.given[2] : word.given[0];
  if (word.role != command_word::kind::other_input || !(file.ends_with(".o") || file.ends_with(".a")))
    return false;
  const auto contents = llvm::MemoryBuffer::getFile(file);
  return contents && (*contents)->getBuffer().contains("__kmpc_");
}

// Clang's OpenMP code needs LLVM's library. That serves g++'s code too, if it comes first; with libgomp
// first, the two halves of the program would disagree about which thread they are on.
void link_llvm_openmp(compiler_command& command) {
  const bool names_libgomp = llvm::any_of(command.words, [](const command_word& word) {
    return word.given[0].find("gomp") != std::string::npos;
  });
  if (command.is_clang || !(command.uses_openmp || names_libgomp) ||
      llvm::none_of(command.words, calls_llvm_openmp))
    return;
  const std::filesystem::path library = openmp_library();
  if (library.empty()) {
    throw std::runtime_error(
        "a file has both ufunc calls and OpenMP pragmas, which needs LLVM's OpenMP library; install "
        "libomp-19-dev, or move the pragmas to a file of their own");
  }
  command.words.insert(command.words.begin(),
                       {.given = {"-Wl,--push-state,--no-as-needed", library, "-Wl,--pop-state",
                                  "-Wl,-rpath," + library.parent_path().string()},
                        .for_clang = {}});
}

void add_flags(compiler_command& command, std::vector<std::string> flags) {
  command.words.push_back({.given = std::move(flags), .for_clang = {}});
}

int run_users_compiler(compiler_command command, const options& chosen) {
  using kind = command_word::kind;
  const bool has_input = command.has(kind::cxx_source) || command.has(kind::other_input);
  if (has_input && command.stage == goal::other) add_flags(command, {"-isystem", include_folder()});
  if (has_input && command.stage == goal::link) {
    link_llvm_openmp(command);
    if (chosen.adds_libraries)
      add_flags(command, {"-x", "none", runtime_library(), "-lmvec", "-lm", "-ldl", "-pthread"});
  }
  return run_program(command.flattened());
}

}  // namespace

int build(const options& chosen) {
  const compiler_command as_given = parse_command(chosen.command);
  compiler_command command = as_given;
  std::deque<temporary_file> objects;
  bool compiled_any = false;
  for (command_word& word : command.words) {
    if (word.role != command_word::kind::cxx_source || command.stage == goal::other) continue;
    const std::string source = word.given[0];
    const std::string output =
        command.stage == goal::link ? objects.emplace_back("o").path() : output_for(command, source);
    const std::vector<std::string> arguments = clang_arguments(as_given, source, output);
    if (!includes_ufunc(arguments)) continue;
    if (command.uses_coverage) {
      fmt::print(
          stderr,
          "ufuncc: note: {} gets no coverage counters, because Clang's do not mix with the compiler's\n",
          source);
    }
    const auto transform = [&](llvm::Module& file, file_facts& facts) {
      return transform_file(file, facts, chosen);
    };
    if (!compile_file(arguments, transform)) return 1;
    compiled_any = true;
    word.role = command.stage == goal::link ? command_word::kind::other_input : command_word::kind::flag;
    word.given = command.stage == goal::link ? std::vector<std::string>{"-x", "none", output}
                                             : std::vector<std::string>{};
  }
  if (chosen.emit_cuda) {
    if (!compiled_any) throw std::runtime_error("--emit-cuda needs a C++ file that includes ufunc");
    return 0;
  }
  std::erase_if(command.words, [](const command_word& word) { return word.given.empty(); });
  const bool is_done = compiled_any && !command.has(command_word::kind::cxx_source) &&
                       !command.has(command_word::kind::other_input);
  return is_done ? 0 : run_users_compiler(std::move(command), chosen);
}

}  // namespace ufunc::tool
