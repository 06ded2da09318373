// See process.hpp.
#include "process.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

namespace ufunc::tool {
namespace {

std::string find_program(const std::string& name) {
  if (!is_program(name)) {
    throw std::runtime_error("cannot run '" + name +
                             "'; the compiler comes first, as in 'ufuncc g++ main.cpp'");
  }
  return *llvm::sys::findProgramByName(name);
}

std::string text_of(const temporary_file& file) {
  const auto text = llvm::MemoryBuffer::getFile(file.path());
  return text ? (*text)->getBuffer().str() : "";
}

}  // namespace

bool is_program(const std::string& name) {
  if (name.empty()) return false;
  const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name);
  return path && llvm::sys::fs::can_execute(*path);
}

int run_program(const std::vector<std::string>& command) {
  const std::string program = find_program(command[0]);
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  if (llvm::sys::commandLineFitsWithinSystemLimits(program, words))
    return llvm::sys::ExecuteAndWait(program, words);
  const temporary_file responses("rsp");
  {
    std::error_code failed;
    llvm::raw_fd_ostream stream(responses.path(), failed);
    for (const llvm::StringRef word : llvm::drop_begin(words)) llvm::sys::printArg(stream << ' ', word, true);
  }
  return llvm::sys::ExecuteAndWait(program, {words[0], "@" + responses.path()});
}

program_result run_quietly(const std::vector<std::string>& command) {
  const temporary_file output("txt");
  const temporary_file errors("txt");
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::vector<llvm::StringRef> variables{"LC_ALL=C"};
  for (char** next = environ; *next != nullptr; ++next) {
    if (!llvm::StringRef(*next).starts_with("LC_ALL=")) variables.emplace_back(*next);
  }
  const int status = llvm::sys::ExecuteAndWait(find_program(command[0]), words, variables,
                                               {{""}, {output.path()}, {errors.path()}});
  return {status, text_of(output), text_of(errors)};
}

std::string output_of(const std::vector<std::string>& command) {
  const program_result result = run_quietly(command);
  return result.status == 0 ? result.output : "";
}

void rewind_standard_input() {
  static const int copy = [] {
    const auto text = llvm::MemoryBuffer::getSTDIN();
    if (!text) throw std::runtime_error("cannot read standard input: " + text.getError().message());
    const temporary_file file("txt");
    file.write((*text)->getBuffer().str());
    return open(file.path().c_str(), O_RDONLY | O_CLOEXEC);
  }();
  if (dup2(copy, STDIN_FILENO) < 0 || lseek(STDIN_FILENO, 0, SEEK_SET) != 0)
    throw std::runtime_error("cannot read standard input again; give the source as a file");
}

temporary_file::temporary_file(const char* extension) {
  llvm::SmallString<128> path;
  if (const std::error_code failed = llvm::sys::fs::createTemporaryFile("ufuncc", extension, path)) {
    throw std::runtime_error("cannot make a temporary file: " + failed.message() +
                             "; set TMPDIR to a folder with room");
  }
  path_ = path.str();
  llvm::sys::RemoveFileOnSignal(path_);
}

void temporary_file::write(const std::string& bytes) const {
  if (!(std::ofstream(path_, std::ios::binary) << bytes << std::flush))
    throw std::runtime_error("cannot write " + path_ + "; set TMPDIR to a folder with room");
}

temporary_file::~temporary_file() { static_cast<void>(llvm::sys::fs::remove(path_)); }

}  // namespace ufunc::tool
