// See compiler_identity.hpp.
#include "compiler_identity.hpp"

#include "../settings/installation.hpp"
#include "process.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <filesystem>
#include <map>

namespace ufunc::tool {
namespace {

using llvm::StringRef;

// Both mark the place of the user's flags among those that are added. The first also makes Clang print its
// command line.
constexpr const char* flag_marker = "-frecord-gcc-switches";
constexpr const char* macro_marker = "UFUNC_PLACE_OF_FLAGS";

bool has_any_prefix(StringRef word, std::initializer_list<StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return word.starts_with(prefix); });
}

std::vector<std::string> split_as_shell(StringRef line) {
  llvm::BumpPtrAllocator room;
  llvm::StringSaver saver(room);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  return {words.begin(), words.end()};
}

// The command line that the compiler got, once every wrapper had had its turn.
std::vector<std::string> real_command_in(StringRef log) {
  for (StringRef line : llvm::split(log, '\n')) {
    if (line.consume_front("COLLECT_GCC_OPTIONS=")) return split_as_shell(line);
    const std::vector<std::string> words = split_as_shell(line);
    const auto record = llvm::find(words, "-record-command-line");
    if (words.end() - record >= 2) return split_as_shell(record[1]);
  }
  return {};
}

// Macros and system folders are read from other parts of the answer, which also have those of a specs file.
void read_flags(compiler_identity& compiler, const std::vector<std::string>& words,
                const std::vector<std::string>& given) {
  std::vector<std::string>* side = &compiler.flags_before;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const StringRef word = words[at];
    if (word == flag_marker || word == "-frecord-command-line") {
      side = &compiler.flags_after;
    } else if (word == "-Xlinker" || word == "-Xassembler") {
      ++at;
    } else if (at + 1 < words.size() &&
               llvm::is_contained({"-I", "-iquote", "-include", "-imacros", "-Xclang", "-mllvm"}, word)) {
      side->insert(side->end(), {word.str(), words[++at]});
    } else if (has_any_prefix(word, {"-I", "-f", "-m", "-O", "-g", "-std=", "-pthread"}) &&
               word != "-mabi=lp64" && !llvm::is_contained(given, word)) {
      side->push_back(word.str());
    }
  }
}

void read_macros(compiler_identity& compiler, StringRef preprocessed) {
  std::vector<std::string>* side = &compiler.flags_before;
  bool is_from_command = false;
  for (StringRef line : llvm::split(preprocessed, '\n')) {
    if (line.starts_with("# ")) is_from_command = line.contains("\"<command");
    const bool defines = line.consume_front("#define ");
    if (!defines && !line.consume_front("#undef ")) continue;
    const auto [name, value] = line.split(' ');
    compiler.is_clang |= name == "__clang__";
    if (name == macro_marker) {
      side = &compiler.flags_after;
    } else if (is_from_command) {
      side->push_back(defines ? ("-D" + name + "=" + value).str() : ("-U" + name).str());
    }
  }
}

std::string real_folder(StringRef folder) {
  std::error_code failed;
  return std::filesystem::canonical(folder.empty() ? "." : folder.str(), failed);
}

// The search list starts with these, which are not system folders. Clang finds them by itself.
std::vector<std::string> ordinary_folders(const std::vector<std::string>& words) {
  std::vector<std::string> folders;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (StringRef word = words[at]; word.consume_front("-I"))
      folders.push_back(real_folder(word.empty() && at + 1 < words.size() ? words[at + 1] : word));
  }
  if (const StringRef path = std::getenv("CPATH"); !path.empty()) {
    for (const StringRef folder : llvm::split(path, ':')) folders.push_back(real_folder(folder));
  }
  return folders;
}

void read_folders(compiler_identity& compiler, StringRef list, const std::vector<std::string>& ordinary) {
  for (const StringRef line : llvm::split(list, '\n')) {
    if (!line.starts_with(' ')) continue;
    const std::filesystem::path folder = real_folder(line.drop_front());
    const bool is_at_start = compiler.early_folders.empty() && compiler.own_folders.empty();
    if (is_at_start && llvm::is_contained(ordinary, folder)) continue;
    const bool is_own = folder.string().find("/include-fixed") != std::string::npos ||
                        (exists(folder / "stdarg.h") && !exists(folder / "stdlib.h"));
    // In messages and dependency files, g++ shortens these paths and Clang does not.
    const std::string spelling = compiler.is_clang ? line.drop_front().str() : folder.string();
    if (is_own) {
      compiler.own_folders.push_back(spelling);
    } else {
      (compiler.own_folders.empty() ? compiler.early_folders : compiler.late_folders).push_back(spelling);
    }
  }
}

compiler_identity ask_compiler(const std::vector<std::string>& question) {
  const program_result answer = run_quietly(question);
  const StringRef list = StringRef(answer.errors).split("#include <...> search starts here:").second;
  if (answer.status != 0 || list.empty()) return {};
  compiler_identity compiler;
  compiler.has_answered = true;
  const std::vector<std::string> words = real_command_in(answer.errors);
  read_flags(compiler, words, question);
  read_macros(compiler, answer.output);
  read_folders(compiler, list.split("End of search list.").first, ordinary_folders(words));
  return compiler;
}

}  // namespace

std::vector<std::string> toolchain_flags(const compiler_command& command) {
  const bool names_own_library = llvm::any_of(
      command.words, [](const command_word& word) { return word.given[0].starts_with("-nostdinc"); });
  std::vector<std::string> flags;
  for (const command_word& word : command.words) {
    if (word.role != command_word::kind::flag) continue;
    if (has_any_prefix(word.given[0], {"--sysroot",
                                       "-isysroot",
                                       "--no-sysroot-suffix",
                                       "--gcc-",
                                       "-gcc-toolchain",
                                       "-stdlib",
                                       "--stdlib",
                                       "-nostdinc",
                                       "-nostdlibinc",
                                       "--target",
                                       "-target",
                                       "-B",
                                       "-cxx=",  // MPICH's and Intel's wrappers run this compiler
                                       "-cc=",
                                       "-specs",
                                       "--specs",
                                       "--config",
                                       "--no-default-config",
                                       "-m32",
                                       "-m64",
                                       "-mx32",
                                       "-mabi="}) ||
        (names_own_library && word.given[0].starts_with("-isystem")))
      llvm::append_range(flags, word.given);
  }
  return flags;
}

const compiler_identity& identity_of(const compiler_command& command, source_language language) {
  std::vector<std::string> question = command.program;
  llvm::append_range(question, toolchain_flags(command));
  // Without these, g++ would answer with its default processor, as if a wrapper had put it after them.
  for (const command_word& word : command.words) {
    if (has_any_prefix(word.given[0], {"-march=", "-mtune=", "-mcpu=", "-mbig-endian"}))
      question.push_back(word.given[0]);
  }
  // Spack's wrappers add none of their flags to a command that has -v.
  question.insert(question.end(), {flag_marker, std::string("-D") + macro_marker, "-E", "-dD", "--verbose",
                                   "-x", language == source_language::c ? "c" : "c++", "/dev/null"});
  static std::map<std::vector<std::string>, compiler_identity> answers;
  if (!answers.contains(question)) answers.emplace(question, ask_compiler(question));
  return answers.at(question);
}

compiler_command with_hidden_flags(const compiler_command& command, source_language language) {
  const compiler_identity& compiler = identity_of(command, language);
  std::vector<std::string> words = command.flattened();
  words.insert(words.begin() + std::ssize(command.program), compiler.flags_before.begin(),
               compiler.flags_before.end());
  llvm::append_range(words, compiler.flags_after);
  compiler_command whole = parse_command(words);
  whole.header_flags = system_header_flags(compiler);
  return whole;
}

std::vector<std::string> system_header_flags(const compiler_identity& compiler) {
  if (!compiler.has_answered) return {};
  std::vector<std::string> flags{"-nostdlibinc"};
  for (const std::string& folder : compiler.early_folders) flags.insert(flags.end(), {"-isystem", folder});
  for (const std::string& folder : compiler.late_folders)
    flags.insert(flags.end(), {"-Xclang", "-internal-isystem", "-Xclang", folder});
  flags.insert(flags.end(), {"-idirafter", include_folder() + "/ufunc/detail/for_clang"});
  // Clang needs its own intrinsics, but lacks such headers as quadmath.h.
  for (const std::string& folder : compiler.own_folders) flags.insert(flags.end(), {"-idirafter", folder});
  // libc++ would leave most of std::string to its shared library, where no kernel can reach it.
  const auto has_string_lists = [](const std::string& folder) {
    return std::filesystem::exists(folder + "/__string/extern_template_lists.h");
  };
  if (llvm::any_of(compiler.early_folders, has_string_lists)) {
    flags.insert(flags.end(), {"-D_LIBCPP___STRING_EXTERN_TEMPLATE_LISTS_H",
                               "-D_LIBCPP_STRING_V1_EXTERN_TEMPLATE_LIST(...)=",
                               "-D_LIBCPP_STRING_UNSTABLE_EXTERN_TEMPLATE_LIST(...)="});
  }
  return flags;
}

}  // namespace ufunc::tool
