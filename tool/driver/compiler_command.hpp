// The user's compiler command, taken apart far enough to compile some of its files with Clang.
#pragma once

#include <llvm/TargetParser/Triple.h>

#include <cstdint>
#include <string>
#include <vector>

namespace ufunc::tool {

struct command_word {
  enum class kind : std::uint8_t { cxx_source, c_source, other_input, output, flag };

  kind role = kind::flag;
  std::vector<std::string> given;      // with its values
  std::vector<std::string> for_clang;  // empty if Clang should not see it
  bool is_for_link = false;
  std::string language = {};  // of an input, if -x has set one
};

struct compiler_command {
  enum class goal : std::uint8_t { link, object, assembly, other };

  std::vector<std::string> program;  // other launchers, then the compiler
  std::vector<command_word> words;
  goal stage = goal::link;
  std::string output;
  llvm::Triple target;                    // unknown if the stage is `other`
  std::vector<std::string> header_flags;  // for Clang; see with_hidden_flags
  bool is_clang = false;
  bool is_cxx_driver = false;
  bool uses_openmp = false;
  bool uses_sanitizer = false;
  bool uses_coverage = false;
  bool writes_dependencies = false;
  bool writes_other_code = false;  // bitcode or a compiled module, which only the user's compiler can

  bool has(command_word::kind role) const;
  std::vector<std::string> flattened() const;
};

// Expands response files.
compiler_command parse_command(const std::vector<std::string>& command);

// A command line for Clang's driver that builds one of the sources, if it includes ufunc.
std::vector<std::string> clang_arguments(const compiler_command& command, const std::string& source,
                                         const std::string& output);

// Likewise for a source that is only exported. It gives no warnings and writes no list of dependencies, which
// are left to the user's compiler.
std::vector<std::string> export_arguments(const compiler_command& command, const command_word& source,
                                          const std::string& output);

}  // namespace ufunc::tool
