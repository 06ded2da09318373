// runtime/host/toolchain.cpp has one string, which names the ABI tag and the versions of the libraries. A
// runtime fits if it holds the string that the user's compiler makes of that file.
#include "fitting_runtime.hpp"

#include "../ir/host_target.hpp"
#include "../settings/installation.hpp"
#include "compiler_identity.hpp"
#include "process.hpp"
#include "runtime_cache.hpp"

#include <ufunc/detail/abi.hpp>

#include <fmt/format.h>

namespace ufunc::tool {
namespace {

using llvm::StringRef;

constexpr StringRef own_release = UFUNC_DETAIL_TEXT(UFUNC_DETAIL_RELEASE);

runtime_toolchain toolchain_with(const compiler_command& command, const std::vector<std::string>& flags) {
  runtime_toolchain found;
  found.compiler = command.program;
  for (const std::vector<std::string>& more : {toolchain_flags(command), flags, own_header_flags()})
    llvm::append_range(found.compiler, more);
  std::vector<std::string> question = found.compiler;
  question.insert(question.end(), {"-std=c++20", "-E", "-dD", "-P", "-x", "c++",
                                   runtime_source_folder() + "/runtime/host/toolchain.cpp"});
  const program_result answer = run_quietly(question);
  if (answer.status != 0) return found;
  found.label = label_in(answer.output);
  found.identity = answer.output;
  return found;
}

StringRef tag_in(StringRef label) { return label.split(' ').first; }

// A link's command seldom has the macros with which its files were compiled.
std::vector<std::string> flags_for(StringRef ending, bool is_clang) {
  if (ending.starts_with("_libcxx"))
    return is_clang ? std::vector<std::string>{"-stdlib=libc++"} : std::vector<std::string>{};
  return {"-U_GLIBCXX_USE_CXX11_ABI", fmt::format("-D_GLIBCXX_USE_CXX11_ABI={:d}", !ending.contains("_old")),
          ending.contains("_debug") ? "-D_GLIBCXX_DEBUG" : "-U_GLIBCXX_DEBUG"};
}

const char* library_in_words(StringRef tag) {
  if (tag.contains("_libcxx")) return "libc++";
  if (tag.contains("_old_debug")) return "libstdc++ in debug mode with the old string ABI";
  if (tag.contains("_old")) return "libstdc++ with the old string ABI";
  return tag.contains("_debug") ? "libstdc++ in debug mode" : "libstdc++";
}

}  // namespace

std::string abi_tag_of(const compiler_command& command) {
  std::vector<std::string> macros;
  for (const command_word& word : command.words) {
    if (word.given[0].starts_with("-D") || word.given[0].starts_with("-U"))
      llvm::append_range(macros, word.given);
  }
  const std::string label = toolchain_with(command, macros).label;
  return (label.empty() ? own_release : tag_in(label)).str();
}

std::string fitting_runtime(const compiler_command& command, const std::string& abi_tag,
                            const std::string& user) {
  StringRef ending = abi_tag;
  if (!ending.consume_front(own_release) || !(ending.empty() || ending.starts_with('_'))) {
    throw std::runtime_error(
        fmt::format("{} was compiled by another version of ufunc, and one binary can hold only one; compile "
                    "it again, or have its own ufuncc link it as a shared library",
                    user));
  }
  runtime_toolchain wanted = toolchain_with(command, flags_for(ending, command.is_clang));
  const std::string ready = runtime_library();
  const std::string ready_label = label_of_library(ready);
  // Of a compiler that does not answer, only the tag is known.
  if (tag_in(ready_label) == abi_tag && (wanted.label.empty() || wanted.label == ready_label)) return ready;
  if (tag_in(wanted.label) != abi_tag) {
    throw std::runtime_error(fmt::format(
        "{} was compiled for {}, but '{}' {}; link with the compiler and the -stdlib flag that compiled it",
        user, library_in_words(abi_tag), command.program.back(),
        wanted.label.empty() ? "cannot compile ufunc's runtime for that"
                             : std::string("uses ") + library_in_words(tag_in(wanted.label))));
  }
  // Two installs of one compiler may have the same macros, and yet other headers.
  const compiler_identity& compiler = identity_of(command, source_language::cxx);
  wanted.identity += fmt::format("{}", fmt::join(system_header_flags(compiler), "\n"));
  wanted.in_words = fmt::format("'{}' and {}", command.program.back(), library_in_words(abi_tag));
  return cached_runtime(wanted);
}

}  // namespace ufunc::tool
