// See compiler_target.hpp.
#include "compiler_target.hpp"

#include "compiler_command.hpp"
#include "process.hpp"

#include <llvm/TargetParser/Host.h>

namespace ufunc::tool {
namespace {

// Of the last flag that is either `--name=value` or `name value`.
std::string value_of_flag(const compiler_command& command, llvm::StringRef joined, llvm::StringRef separate) {
  std::string value;
  for (const command_word& word : command.words) {
    if (llvm::StringRef flag = word.given[0]; flag.consume_front(joined)) value = flag;
    if (word.given[0] == separate && word.given.size() == 2) value = word.given[1];
  }
  return value;
}

std::string answer_of_compiler(const compiler_command& command, const char* question) {
  return llvm::StringRef(output_of({command.program.back(), question})).trim().str();
}

}  // namespace

llvm::Triple target_of(const compiler_command& command) {
  std::string name = value_of_flag(command, "--target=", "-target");
  if (name.empty()) name = answer_of_compiler(command, "-dumpmachine");
  if (name.empty()) name = llvm::sys::getProcessTriple();
  const llvm::Triple named(llvm::Triple::normalize(name));
  // g++ prints the same name whatever these flags say.
  llvm::Triple target = named;
  for (const command_word& word : command.words) {
    const std::string& flag = word.given[0];
    if (flag == "-m64") target = named.get64BitArchVariant();
    if (flag == "-mabi=lp64") target.setEnvironment(named.getEnvironment());
    if (flag == "-mlittle-endian") target.setArch(named.getArch());
    if (flag == "-m32" || flag == "-m16") target = named.get32BitArchVariant();
    if (flag == "-mx32") target.setEnvironment(llvm::Triple::GNUX32);
    if (flag == "-mabi=ilp32") target.setEnvironment(llvm::Triple::GNUILP32);
    if (flag == "-mbig-endian") target = target.getBigEndianArchVariant();
  }
  return target;
}

std::string system_root_of(const compiler_command& command) {
  const std::string given = value_of_flag(command, "--sysroot=", "--sysroot");
  return !given.empty() || command.is_clang ? given : answer_of_compiler(command, "-print-sysroot");
}

std::string target_refusal(const llvm::Triple& target) {
  return "the compiler builds for " + target.str() +
         ", and ufuncc only for Linux on x86-64 and on little-endian AArch64, with 64-bit pointers";
}

}  // namespace ufunc::tool
