// Uses Clang's own table of options, which knows how many values each of g++'s takes.
#include "compiler_command.hpp"

#include "../ir/llvm_versions.hpp"
#include "../settings/installation.hpp"
#include "compiler_identity.hpp"
#include "compiler_target.hpp"
#include "flag_rules.hpp"
#include "process.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/Path.h>
#include <llvm/TargetParser/Host.h>

namespace ufunc::tool {
namespace {

namespace flags = clang_options;
using llvm::StringRef;
using word_kind = command_word::kind;

bool is_cxx_file(StringRef path, StringRef language) {
  if (!language.empty() && language != "none") return language == "c++" || language == "c++-module";
  return llvm::is_contained(
      {".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP", ".cppm", ".ccm", ".cxxm", ".c++m", ".ixx"},
      llvm::sys::path::extension(path));
}

// A C++ compiler takes a C file for C++, unless it is told the language.
word_kind kind_of_input(StringRef path, StringRef language, bool is_cxx_driver) {
  if (is_cxx_file(path, language)) return word_kind::cxx_source;
  if (!language.empty() && language != "none")
    return language == "c" && path != "-" ? word_kind::c_source : word_kind::other_input;
  if (!path.ends_with(".c")) return word_kind::other_input;
  return is_cxx_driver ? word_kind::cxx_source : word_kind::c_source;
}

// Other launchers may come before the compiler, which is the last program before the first option or input.
std::size_t count_program_words(const std::vector<std::string>& command) {
  std::size_t count = 1;
  for (std::size_t at = 1; at < command.size() && !command[at].starts_with('-'); ++at) {
    const StringRef name = llvm::sys::path::filename(command[at]);
    const bool is_input = is_cxx_file(name, "") || name.ends_with(".c") || name.ends_with(".o") ||
                          name.ends_with(".a") || name.contains(".so");
    if (is_input) break;
    if (is_program(command[at])) count = at + 1;
  }
  return count;
}

bool starts_with_any(StringRef text, std::initializer_list<StringRef> prefixes) {
  return llvm::any_of(prefixes, [&](StringRef prefix) { return text.starts_with(prefix); });
}

bool is_coverage_flag(StringRef flag) {
  return starts_with_any(flag, {"--coverage", "-coverage", "-fprofile-", "-ftest-coverage", "-fcoverage-"});
}

// Flags that Clang knows, but whose effect the user's compiler or linker could not use.
bool is_for_other_compiler(StringRef flag) {
  return is_coverage_flag(flag) || starts_with_any(flag, {"-flto", "-ffat-lto", "-save-temps",
                                                          "-Winvalid-pch", "-fpch-", "-gsplit-dwarf"});
}

// g++ only warns of it.
bool is_for_other_language(StringRef flag, bool is_c) {
  return flag.starts_with("-std=") ? flag.contains("++") == is_c : !is_c && flag == "-fgnu89-inline";
}

// A header that the other compiler has precompiled is read as text.
void include_as_text(std::vector<command_word>& words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    std::vector<std::string>& flag = words[at].for_clang;
    if (flag.size() == 2 && flag[0] == "-include") flag = {"-Xclang", "-include", "-Xclang", flag[1]};
    if (flag.size() == 2 && flag[1] == "-include-pch" && at + 1 < words.size())
      flag = words[at + 1].for_clang = {};
  }
}

void note_flag(compiler_command& command, command_word& word, const llvm::opt::Option& option) {
  using goal = compiler_command::goal;
  const StringRef flag = word.given[0];
  if (option.matches(flags::OPT_Action_Group) || option.matches(flags::OPT_M) ||
      option.matches(flags::OPT_MM) || flag == "-###" || flag.starts_with("-fmodule-header")) {
    const bool assembles = option.matches(flags::OPT_S);
    const bool compiles = command.stage != goal::other && (assembles || option.matches(flags::OPT_c));
    command.writes_other_code |=
        flag == "-emit-llvm" || flag == "--precompile" || flag.starts_with("-fmodule-header");
    if (!compiles) command.stage = goal::other;
    if (compiles && command.stage != goal::assembly)
      command.stage = assembles ? goal::assembly : goal::object;
    return;
  }
  command.uses_openmp |= flag == "-fopenmp" || flag.starts_with("-fopenmp=");
  command.uses_sanitizer |= flag.starts_with("-fsanitize=") && flag != "-fsanitize=undefined";
  command.uses_coverage |= is_coverage_flag(flag) && !flag.starts_with("-fprofile-use");
  command.writes_dependencies |= option.matches(flags::OPT_MD) || option.matches(flags::OPT_MMD);
  word.is_for_link = option.hasFlag(flags::LinkerInput);
  const bool is_unknown = option.matches(flags::OPT_UNKNOWN) || option.hasFlag(flags::Unsupported);
  if (!is_unknown && !option.hasFlag(flags::LinkerInput) && !option.matches(flags::OPT_x) &&
      !is_for_other_compiler(flag)) {
    word.for_clang = word.given;
  }
}

std::vector<std::string> first_arguments(const compiler_command& command) {
  std::vector<std::string> arguments{clang_program(), "-Qunused-arguments"};
  // For this machine, Clang's own name for the target is the one that its folders have.
  const llvm::Triple::ArchType architecture = command.target.getArch();
  if (architecture != llvm::Triple::UnknownArch &&
      architecture != llvm::Triple(llvm::sys::getDefaultTargetTriple()).getArch()) {
    arguments.push_back("--target=" + command.target.str());
  }
  return arguments;
}

}  // namespace

bool compiler_command::has(command_word::kind role) const {
  return llvm::any_of(words, [&](const command_word& word) { return word.role == role; });
}

std::vector<std::string> compiler_command::flattened() const {
  std::vector<std::string> all = program;
  for (const command_word& word : words) llvm::append_range(all, word.given);
  return all;
}

compiler_command parse_command(const std::vector<std::string>& command) {
  compiler_command parsed;
  auto next = command.begin() + static_cast<std::ptrdiff_t>(count_program_words(command));
  parsed.program.assign(command.begin(), next);
  parsed.is_clang = identity_of(parsed, source_language::cxx).is_clang;
  const StringRef compiler = llvm::sys::path::filename(parsed.program.back());
  parsed.is_cxx_driver = compiler.contains("++") || compiler.contains("cxx") || compiler.ends_with("CC");

  llvm::SmallVector<const char*> expanded;
  for (; next != command.end(); ++next) expanded.push_back(next->c_str());
  llvm::BumpPtrAllocator strings;
  if (llvm::Error failed = llvm::cl::ExpansionContext(strings, llvm::cl::TokenizeGNUCommandLine)
                               .expandResponseFiles(expanded)) {
    throw std::runtime_error(llvm::toString(std::move(failed)));
  }
  unsigned missing_at = 0;
  unsigned missing_count = 0;
  const llvm::opt::InputArgList arguments = getDriverOptTable().ParseArgs(
      expanded, missing_at, missing_count, llvm::opt::Visibility(flags::ClangOption));
  if (missing_count > 0)
    throw std::runtime_error(std::string("the option ") + expanded[missing_at] + " lacks its value");

  StringRef language;
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    const llvm::opt::Arg& argument = **at;
    const std::size_t stop =
        std::next(at) == arguments.end() ? expanded.size() : (*std::next(at))->getIndex();
    if (!parsed.words.empty() && parsed.words.back().given.size() == 1 &&
        takes_next_word(parsed.words.back().given[0])) {
      parsed.words.back().given.emplace_back(expanded[argument.getIndex()]);
      parsed.words.back().for_clang.clear();
      continue;
    }
    command_word& word = parsed.words.emplace_back();
    word.given.assign(expanded.begin() + argument.getIndex(), expanded.begin() + stop);
    if (argument.getOption().matches(flags::OPT_x)) language = argument.getValue();
    if (argument.getOption().matches(flags::OPT_INPUT)) {
      word.role = kind_of_input(word.given[0], language, parsed.is_cxx_driver);
      if (language != "none") word.language = language;
      if (language.ends_with("-header")) parsed.stage = compiler_command::goal::other;
      parsed.writes_other_code |= language.ends_with("-user-header") || language.ends_with("-system-header");
    } else if (argument.getOption().matches(flags::OPT_o)) {
      word.role = word_kind::output;
      parsed.output = argument.getValue();
    } else {
      note_flag(parsed, word, argument.getOption());
    }
  }
  include_as_text(parsed.words);
  if (parsed.stage != compiler_command::goal::other) parsed.target = target_of(parsed);
  for (command_word& word : parsed.words) {
    if (word.role != word_kind::flag) continue;
    if (auto translated = translate_flag(parsed, word.given[0])) word.for_clang = std::move(*translated);
  }
  return parsed;
}

std::vector<std::string> clang_arguments(const compiler_command& command, const std::string& source,
                                         const std::string& output) {
  std::vector<std::string> arguments = first_arguments(command);
  arguments.emplace_back("-std=gnu++20");
  if (!command.is_clang) llvm::append_range(arguments, defaults_of_gcc());
  bool names_dependency_file = false;
  bool names_dependency_target = false;
  for (const command_word& word : command.words) {
    if (is_for_other_language(word.given[0], false)) continue;
    llvm::append_range(arguments, word.for_clang);
    names_dependency_file |= word.given[0].starts_with("-MF");
    names_dependency_target |= word.given[0].starts_with("-MT") || word.given[0].starts_with("-MQ");
  }
  // The driver is asked only to check syntax, so it derives none of these names from the output.
  if (command.writes_dependencies && !names_dependency_file) {
    llvm::SmallString<128> file(output);
    llvm::sys::path::replace_extension(file, "d");
    arguments.insert(arguments.end(), {"-MF", file.str().str()});
  }
  if (command.writes_dependencies && !names_dependency_target)
    arguments.insert(arguments.end(), {"-MQ", output});
  llvm::append_range(arguments, own_header_flags());
  llvm::append_range(arguments, command.header_flags);
  arguments.insert(arguments.end(), {"-DUFUNC_COMPILED_BY_UFUNCC", "-Wno-c++23-lambda-attributes",
                                     "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument",
                                     "-fno-sanitize=function"});
  // What g++ accepts must build, though Clang makes errors of some warnings.
  if (!command.is_clang) {
    arguments.insert(
        arguments.end(),
        {"-Wno-unknown-attributes", "-Wno-unknown-pragmas", "-Wno-deprecated-ofast",
         "-Wno-error=c++11-narrowing", "-Wno-error=enum-constexpr-conversion", "-Wno-error=register",
         "-Wno-error=non-pod-varargs", "-Wno-error=reserved-user-defined-literal",
         "-Wno-error=missing-template-arg-list-after-template-kw"});
  }
  // The user's compiler will give the text to GNU's assembler.
  if (command.stage == compiler_command::goal::assembly)
    arguments.insert(arguments.end(), {"-Xclang", "-S", "-fno-addrsig", "-fno-autolink"});
  // A sanitizer must see the thread pool too, or it reports races that are not there.
  if (!command.uses_sanitizer) arguments.emplace_back("-DUFUNC_DETAIL_PREBUILT_ENGINE");
  arguments.insert(arguments.end(), {"-Xclang", "-o", "-Xclang", output, "-x", "c++", source});
  return arguments;
}

std::vector<std::string> export_arguments(const compiler_command& command, const command_word& source,
                                          const std::string& output) {
  const bool is_c = source.role == word_kind::c_source;
  std::vector<std::string> arguments = first_arguments(command);
  if (!command.is_clang) llvm::append_range(arguments, defaults_of_gcc());
  for (const command_word& word : command.words) {
    const StringRef flag = word.given[0];
    const bool is_for_messages =
        flag == "-w" || (starts_with_any(flag, {"-M", "-W", "-pedantic"}) && !flag.starts_with("-Wp,")) ||
        flag.starts_with("-Wp,-M");
    if (is_for_messages || is_for_other_language(flag, is_c)) continue;
    llvm::append_range(arguments, word.for_clang);
  }
  llvm::append_range(arguments, command.header_flags);
  arguments.insert(arguments.end(),
                   {"-Wno-everything", "-Wunknown-attributes", "-Wunknown-pragmas", "-fno-sanitize=function",
                    "-Xclang", "-o", "-Xclang", output, "-x", is_c ? "c" : "c++", source.given[0]});
  return arguments;
}

}  // namespace ufunc::tool
