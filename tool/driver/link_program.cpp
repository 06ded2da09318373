// See link_program.hpp.
#include "link_program.hpp"

#include "../ir/host_target.hpp"
#include "../ir/llvm_versions.hpp"
#include "../link/link_sites.hpp"
#include "../link/needed_runtimes.hpp"
#include "../settings/installation.hpp"
#include "compiler_identity.hpp"
#include "compiler_target.hpp"
#include "fitting_runtime.hpp"
#include "process.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include <deque>
#include <filesystem>

namespace ufunc::tool {
namespace {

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
  const auto wrapper_adds_openmp = [&] {
    const compiler_identity& compiler = identity_of(command, source_language::cxx);
    return llvm::is_contained(compiler.flags_before, "-fopenmp") ||
           llvm::is_contained(compiler.flags_after, "-fopenmp");
  };
  if (command.is_clang || llvm::none_of(command.words, calls_llvm_openmp) ||
      !(command.uses_openmp || names_libgomp || wrapper_adds_openmp()))
    return;
  if (is_cross_build()) {
    throw std::runtime_error(
        "a file has both ufunc calls and OpenMP pragmas, which needs LLVM's OpenMP library, and a cross "
        "build has none; move the pragmas to a file of their own");
  }
  const std::filesystem::path library = openmp_library();
  if (library.empty()) {
    throw std::runtime_error(
        "a file has both ufunc calls and OpenMP pragmas, which needs LLVM's OpenMP library; install "
        "libomp-" +
        std::to_string(LLVM_VERSION_MAJOR) + "-dev, or move the pragmas to a file of their own");
  }
  command.words.insert(command.words.begin(),
                       {.given = {"-Wl,--push-state,--no-as-needed", library, "-Wl,--pop-state",
                                  "-Wl,-rpath," + library.parent_path().string()},
                        .for_clang = {}});
}

// The compiler and the linker spell these alike, so the words of -Wl count as the command's own.
link_inputs inputs_of(const compiler_command& command) {
  std::vector<StringRef> words;
  for (const command_word& word : command.words) {
    if (word.role == command_word::kind::output) continue;
    for (StringRef next : word.given) {
      if (next.consume_front("-Wl,")) {
        llvm::append_range(words, llvm::split(next, ','));
      } else if (next != "-Xlinker") {
        words.push_back(next);
      }
    }
  }
  link_inputs inputs;
  if (is_cross_build()) inputs.system_root = system_root_of(command);
  const std::array<std::pair<StringRef, std::vector<std::string>*>, 5> lists{
      {{"-L", &inputs.folders},
       {"-rpath-link", &inputs.folders},
       {"-l", &inputs.libraries},
       {"--wrap", &inputs.wrapped},
       {"-wrap", &inputs.wrapped}}};
  for (std::size_t at = 0; at < words.size(); ++at) {
    StringRef word = words[at];
    inputs.allows_duplicates |= word.ends_with("-allow-multiple-definition") || word.ends_with("muldefs");
    inputs.prefers_archives |= llvm::is_contained({"-static", "--static", "-static-pie", "-Bstatic"}, word);
    const auto* list = llvm::find_if(lists, [&](const auto& next) { return word.consume_front(next.first); });
    if (list != lists.end()) {
      list->second->push_back((word.empty() && at + 1 < words.size() ? words[++at] : word.ltrim('=')).str());
    } else if (!word.starts_with('-')) {
      inputs.files.push_back(word.str());
    }
  }
  return inputs;
}

// If no input is seen to need one, the ready-built runtime still serves any that a linker script names.
std::vector<std::string> runtimes_for(const compiler_command& command) {
  std::vector<std::string> libraries;
  for (const auto& [tag, user] : needed_runtimes(inputs_of(command)))
    libraries.push_back(fitting_runtime(command, tag, user));
  if (libraries.empty() && std::filesystem::exists(runtime_library())) libraries.push_back(runtime_library());
  return libraries;
}

bool names_runtime(const command_word& word) {
  return word.role == command_word::kind::other_input &&
         std::filesystem::path(word.given[0]).filename() == runtime_file_name;
}

// A build system names a runtime before it knows the flags of each file, so that one may not fit.
void link_runtime(compiler_command& command, bool adds_libraries) {
  if (!adds_libraries && llvm::none_of(command.words, names_runtime)) return;
  const std::vector<std::string> libraries = runtimes_for(command);
  for (command_word& word : command.words) {
    if (names_runtime(word) && !libraries.empty()) word.given = libraries;
  }
  if (!adds_libraries) return;
  std::vector<std::string> added{"-x", "none"};
  llvm::append_range(added, libraries);
  added.insert(added.end(), {"-Wl,--push-state,--as-needed", "-lm", "-ldl", "-Wl,--pop-state", "-pthread"});
  command.words.push_back({.given = added, .for_clang = {}});
}

}  // namespace

int link_program(compiler_command command, const options& chosen) {
  link_llvm_openmp(command);
  // A C library's own checks must find what they would without ufuncc.
  link_runtime(command, chosen.adds_libraries && (!chosen.exports || command.is_cxx_driver));
  if (const int status = run_program(command.flattened()); status != 0) return status;

  // A build system would take the first link's output for a finished one.
  const std::string output = command.output.empty() ? "a.out" : command.output;
  auto discard = at_scope_exit([&] {
    std::error_code failed;
    std::filesystem::remove(output, failed);
  });
  const std::optional<std::vector<std::string>> added = link_sites(output, inputs_of(command), chosen);
  if (!added) return 1;
  std::deque<temporary_file> objects;
  for (const std::string& code : *added) {
    objects.emplace_back("o").write(code);
    command.words.insert(command.words.begin(), {.given = {objects.back().path()}, .for_clang = {}});
  }
  const int status = objects.empty() ? 0 : run_program(command.flattened());
  if (status == 0) discard.release();
  return status;
}

}  // namespace ufunc::tool
