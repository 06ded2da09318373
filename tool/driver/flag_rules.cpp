// See flag_rules.hpp. The patterns must match a whole flag, and the first that does counts.
#include "flag_rules.hpp"

#include "../ir/llvm_versions.hpp"
#include "process.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Support/Regex.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <climits>

namespace ufunc::tool {
namespace {

using llvm::StringRef;

struct flag_rule {
  flag_rule(const char* flags, const char* words = "") : pattern(fmt::format("^({})$", flags)), text(words) {}

  llvm::Regex pattern;
  const char* text;  // in which \2 stands for the pattern's first group
};

// g++ allows this many operations in a constant expression, which is 32 times what Clang does.
constexpr std::uint64_t usual_constexpr_steps = 1 << 25;

// The text has Clang's flags.
llvm::ArrayRef<flag_rule> translations_of_gcc() {
  static const flag_rule rules[]{
      // Clang has these under other names.
      {"-O([4-9]|[1-9][0-9]+)", "-O3"},
      {"-fmax-errors=(.*)", "-ferror-limit=\\2"},
      {"-fsignaling-nans", "-ftrapping-math -D__SUPPORT_SNAN__"},
      {"-fwrapv-pointer", "-fno-strict-overflow"},
      {"-fstack-reuse=(none|named_vars)", "-Xclang -disable-lifetime-markers"},
      {"-fstack-check(=generic|=specific)?", "-fstack-clash-protection"},
      {"-fstack-protector-explicit", "-fstack-protector-strong"},
      {"-fstrict-flex-arrays", "-fstrict-flex-arrays=3"},
      {"-fzero-call-used-regs=leafy(.*)", "-fzero-call-used-regs=all\\2"},
      {"-fhardened",
       "-D_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -ftrivial-auto-var-init=zero "
       "-fstack-protector-strong -fstack-clash-protection"},
      {"-fpermissive",
       "-Wno-error=address-of-temporary -Wno-error=return-mismatch -Wno-error=return-type "
       "-Wno-error=increment-bool -Wno-error=dynamic-exception-spec"},
      {"-g(stabs|vms).*", "-g"},
      {"-gz=zlib-gnu", "-gz"},
      {"-mabm", "-mlzcnt -mpopcnt"},
      {"-msse5", "-mavx"},
      {"-mintel-syntax", "-masm=intel"},
      {"-mno-direct-extern-access", "-fno-direct-access-external-data"},
      {"-mincoming-stack-boundary=3", "-mstackrealign"},
      {"-mindirect-branch=thunk(-inline)?", "-mretpoline"},
      {"-mindirect-branch=thunk-extern", "-mretpoline-external-thunk"},
      // Clang knows these, but they are about g++'s own files, messages and helpers.
      {"-Werror.*|-pedantic-errors|--pedantic-errors|-fdiagnostics-format.*|-Wa,.*|-Xassembler|--?specs.*"},
      {"-fplugin.*|-fmodules(-ts)?|-fmodule-.*|-fopenmp=.*|-fopenacc|-fauto-profile.*|-fdirectives-only"},
      {"-fstack-usage|-fsave-optimization-record|-ftime-report.*|-mfunction-return=thunk(-inline)?"},
      // Clang would refuse these, which change no result or are its only way, unless another list has them.
      {"-f(input|exec|wide-exec)-charset=.*|-fabi-version.*|-fno-for-scope|-freg-struct-return|-fmudflap.*"},
      {"-fcf-protection=check|-mfpmath=.*|-mrecip.*|-mregparm=.*|-mrtd|-mnop-mcount|-mrecord-mcount"},
      {"-ffixed-(form|line-length-.*)"},
      {"-mabi=sysv|-mlarge-data-threshold=.*|-fno-sanitize-recover=kernel-(hw)?address"},
  };
  return rules;
}

// The text says what the flag does. A rule without one is an exception to the next.
llvm::ArrayRef<flag_rule> meanings_of_gcc() {
  static const flag_rule rules[]{
      {"-fsingle-precision-constant", "makes floats of all floating-point literals"},
      {"-f(input|exec)-charset=([uU][tT][fF]-?8|([uU][sS]-)?[aA][sS][cC][iI][iI])"},
      {"-fwide-exec-charset=([uU][tT][fF]-?32|[uU][cC][sS]-?4)[lL][eE]"},
      {"-f(input|exec|wide-exec)-charset=.*", "asks for a character set other than Unicode's usual ones"},
      {"-fabi-version=([1-9]|1[0-2])", "passes and names some types as g++ did before version 8.2"},
      {"-funsigned-bitfields|-fno-signed-bitfields", "makes plain bit-fields unsigned"},
      {"-fsso-struct=big-endian", "reverses the bytes of members"},
      {"-fnon-call-exceptions", "lets a faulting instruction throw"},
      {"-fpcc-struct-return|-fno-reg-struct-return|-mabi=ms", "changes the calling convention"},
      {"-ffixed-x[0-9]+"},
      {"-ffixed-(form|line-length-.*)"},  // Fortran's
      {"-f(fixed|call-used|call-saved)-.*", "gives a register another role"},
      {"-fleading-underscore", "changes the names of symbols"},
      {"-finstrument-functions-(exclude-.*|once)", "instruments only some calls"},
      {"-fpreprocessed|-traditional-cpp", "changes how the source is preprocessed"},
      {"-mfpmath=387", "computes with the excess precision of the x87"},
  };
  return rules;
}

const flag_rule* rule_for(llvm::ArrayRef<flag_rule> rules, StringRef flag) {
  const auto* found = llvm::find_if(rules, [&](const flag_rule& rule) { return rule.pattern.match(flag); });
  return found != rules.end() ? found : nullptr;
}

// Flags with the same setting undo one another: -fx, -fno-x and -fx=1, and also -fsigned-x and -funsigned-x.
std::string setting_of(StringRef flag) {
  static const llvm::Regex variant("^(-[fm])(no-)?(un)?(.*)");
  if (flag.starts_with("-mlong-double-")) return "-mlong-double";
  return variant.sub("\\1\\4", flag.split('=').first);
}

// Each with its rule's text.
std::vector<std::pair<StringRef, StringRef>> flags_in_force(const compiler_command& command,
                                                            llvm::ArrayRef<flag_rule> rules) {
  std::vector<std::pair<StringRef, StringRef>> found;
  for (const command_word& word : command.words) {
    if (word.role != command_word::kind::flag) continue;
    const std::string& flag = word.given[0];
    std::erase_if(found, [&](const auto& earlier) { return setting_of(earlier.first) == setting_of(flag); });
    if (const flag_rule* rule = rule_for(rules, flag); rule != nullptr && *rule->text != '\0')
      found.emplace_back(flag, rule->text);
  }
  return found;
}

std::string first_in_words(const compiler_command& command, llvm::ArrayRef<flag_rule> rules) {
  const auto found = flags_in_force(command, rules);
  return found.empty() ? "" : fmt::format("{}, which {}", found[0].first.str(), found[0].second.str());
}

std::vector<std::string> words_of(StringRef text) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  return {words.begin(), words.end()};
}

bool is_x86_feature(const std::string& flag) {
  unsigned missing_at = 0;
  unsigned missing_count = 0;
  const char* const word = flag.c_str();
  return getDriverOptTable()
      .ParseArgs(word, missing_at, missing_count, llvm::opt::Visibility(clang_options::ClangOption))
      .hasArg(clang_options::OPT_m_x86_Features_Group);
}

// g++ lists what a processor has in lines such as "-mavx2 [enabled]". If it does not know the name either,
// Clang reports it.
std::vector<std::string> features_of_processor(const compiler_command& command, StringRef flag) {
  const std::vector<std::string> listed =
      words_of(output_of({command.program.back(), flag.str(), "-Q", "--help=target"}));
  if (listed.empty()) return {flag.str()};
  std::vector<std::string> features{"-march=x86-64"};
  for (std::size_t at = 1; at < listed.size(); ++at) {
    const std::string& feature = listed[at - 1];
    if (listed[at] == "[enabled]" && !feature.starts_with("-mno-") && is_x86_feature(feature))
      features.push_back(feature);
  }
  return features;
}

// Clang's `bounds` would also trap without a report, and its `array-bounds` spares a struct's last array.
std::vector<std::string> sanitizer_flags(StringRef flag) {
  const auto [name, list] = flag.split('=');
  std::vector<std::string> checks;
  for (const StringRef check : llvm::split(list, ','))
    checks.emplace_back(check == "bounds" || check == "bounds-strict" ? "array-bounds" : check);
  std::vector<std::string> flags{fmt::format("{}={}", name.str(), fmt::join(checks, ","))};
  if (name == "-fsanitize" && list.contains("bounds-strict")) flags.emplace_back("-fstrict-flex-arrays=3");
  return flags;
}

// The two compilers count differently, so a limit is only ever raised, and to the highest that is asked for.
std::string constexpr_steps_flag(const compiler_command& command) {
  std::uint64_t most = usual_constexpr_steps;
  for (const command_word& word : command.words) {
    StringRef flag = word.given[0];
    const bool is_loop = flag.consume_front("-fconstexpr-loop-limit=");
    std::uint64_t limit = 0;
    if ((is_loop || flag.consume_front("-fconstexpr-ops-limit=")) && !flag.getAsInteger(0, limit))
      most = std::max(most, limit);
  }
  return fmt::format("-fconstexpr-steps={}", std::min<std::uint64_t>(most, INT_MAX));
}

}  // namespace

bool takes_next_word(StringRef flag) {
  return llvm::is_contained({"-aux-info", "-dumpbase", "-dumpbase-ext", "--dumpbase", "--dumpbase-ext",
                             "--dumpdir", "-imultiarch", "-wrapper"},
                            flag);
}

std::optional<std::vector<std::string>> translate_flag(const compiler_command& command, StringRef flag) {
  if (command.is_clang) return std::nullopt;
  if (flag.starts_with("-fconstexpr-ops-limit=") || flag.starts_with("-fconstexpr-loop-limit="))
    return std::vector{constexpr_steps_flag(command)};
  if (flag.contains("sanitize") && flag.starts_with("-f") && flag.split('=').second.contains("bounds"))
    return sanitizer_flags(flag);
  if (command.target.isX86()) {
    if (flag.starts_with("-mcpu=")) return std::vector<std::string>{};  // an old name for -mtune
    const StringRef processor = flag.split('=').second;
    if (flag.starts_with("-march=") && processor != "native" &&
        llvm::X86::parseArchX86(processor) == llvm::X86::CK_None)
      return features_of_processor(command, flag);
  }
  const flag_rule* rule = rule_for(translations_of_gcc(), flag);
  if (rule == nullptr) return std::nullopt;
  return words_of(rule->pattern.sub(rule->text, flag));
}

std::vector<std::string> defaults_of_gcc() {
  // Clang also counts the terms of a fold expression as brackets.
  return {fmt::format("-fconstexpr-steps={}", usual_constexpr_steps), "-fbracket-depth=2048"};
}

std::string flag_that_clang_lacks(const compiler_command& command) {
  return command.is_clang ? "" : first_in_words(command, meanings_of_gcc());
}

std::string flag_that_runtime_lacks(const compiler_command& command) {
  static const flag_rule rules[]{{"-fpack-struct(=[1248])?", "changes the layout of every struct"},
                                 {"-mlong-double-(64|128)", "changes what long double is"}};
  return first_in_words(command, rules);
}

std::vector<std::string> flags_without_effect(const compiler_command& command) {
  static const flag_rule rules[]{
      {"-fopenacc|-fplugin=.*|-fharden-.*|-fvtable-verify=(std|preinit)|-fstack-limit-.*|"
       "-fkeep-inline-functions|-mfunction-return=thunk(-inline)?",
       "is dropped"}};
  std::vector<std::string> flags;
  if (command.is_clang) return flags;
  for (const auto& [flag, text] : flags_in_force(command, rules)) flags.push_back(flag.str());
  return flags;
}

}  // namespace ufunc::tool
