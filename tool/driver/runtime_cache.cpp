// An entry is a folder, named by a hash of the toolchain and of the sources. Its library appears by a rename,
// so a reader needs no lock, and a file system that has no locks only costs time.
#include "runtime_cache.hpp"

#include "../ir/llvm_versions.hpp"
#include "../settings/installation.hpp"
#include "process.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Parallel.h>
#include <llvm/Support/Path.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <set>

namespace ufunc::tool {
namespace {

using llvm::StringRef;

std::set<std::filesystem::path> files_under(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::follow_directory_symlink)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  return files;
}

std::filesystem::path entry_for(const runtime_toolchain& toolchain) {
  llvm::BLAKE3 hash;
  hash.update(toolchain.identity);
  for (const std::string& folder : {runtime_source_folder(), include_folder() + "/ufunc"}) {
    for (const std::filesystem::path& file : files_under(folder)) {
      if (const auto text = llvm::MemoryBuffer::getFile(file.string())) hash.update((*text)->getBuffer());
    }
  }
  llvm::SmallString<128> cache(StringRef(std::getenv("UFUNC_CACHE_DIR")).trim());
  if (cache.empty() && llvm::sys::path::cache_directory(cache)) llvm::sys::path::append(cache, "ufunc");
  llvm::sys::fs::expand_tilde(std::string(cache), cache);
  return std::filesystem::absolute(cache.empty() ? ".ufunc-cache" : cache.c_str()) /
         ("runtime-" + llvm::toHex(hash.final<12>(), true));
}

[[noreturn]] void reject_cache(const std::filesystem::path& entry, const std::string& cause) {
  throw std::runtime_error(
      fmt::format("cannot keep ufunc's runtime in {}: {}; set UFUNC_CACHE_DIR to a folder that you can write",
                  entry.parent_path().string(), cause));
}

std::vector<std::string> command_for(const runtime_toolchain& toolchain, const std::string& part,
                                     const std::string& object) {
  const std::string source = runtime_source_folder();
  std::vector<std::string> words = toolchain.compiler;
  // A wrapper may add flags of its own, and the math library's bits must not depend on them.
  words.insert(words.end(), {"-std=c++20", "-O2", "-w", "-fPIC", "-pthread", "-fvisibility=hidden",
                             "-fvisibility-inlines-hidden", "-fexceptions", "-fno-lto", "-fno-sanitize=all",
                             "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-ffunction-sections",
                             "-I" + source, "-I" + source + "/libraries"});
  for (const std::string& folder : cuda_include_folders()) words.insert(words.end(), {"-idirafter", folder});
  words.insert(words.end(), {"-c", "-o", object, "-x", "c++", part});
  return words;
}

[[noreturn]] void report_failure(const runtime_toolchain& toolchain, const std::filesystem::path& log,
                                 const std::string& errors) {
  std::ofstream(log) << errors;
  const auto lines = llvm::split(errors, '\n');
  const auto first = llvm::find_if(lines, [](StringRef line) { return line.contains("error"); });
  throw std::runtime_error(
      fmt::format("cannot compile ufunc's runtime for {}: {}; all the messages are in {}", toolchain.in_words,
                  first == lines.end() ? "the compiler failed" : (*first).str(), log.string()));
}

void build_runtime(const runtime_toolchain& toolchain, const std::filesystem::path& library) {
  struct part {
    explicit part(std::filesystem::path file) : source(std::move(file)) {}
    std::filesystem::path source;
    temporary_file object{"o"};
    program_result result;
  };
  std::deque<part> parts;
  for (const std::filesystem::path& file : files_under(runtime_source_folder() + "/parts"))
    parts.emplace_back(file);
  llvm::parallelForEach(parts, [&](part& next) {
    // No exception may leave one of LLVM's threads.
    try {
      next.result = run_quietly(command_for(toolchain, next.source, next.object.path()));
    } catch (const std::exception& failure) {
      next.result = {.status = 1, .output = {}, .errors = std::string("error: ") + failure.what()};
    }
  });

  std::vector<llvm::NewArchiveMember> members;
  std::deque<std::string> names;
  for (const part& next : parts) {
    if (next.result.status != 0)
      report_failure(toolchain, library.parent_path() / "errors.txt", next.result.errors);
    auto member = llvm::NewArchiveMember::getFile(next.object.path(), true);
    if (!member) throw std::runtime_error(llvm::toString(member.takeError()));
    member->MemberName = names.emplace_back(next.source.stem().string() + ".o");
    members.push_back(std::move(*member));
  }
  if (llvm::Error failed =
          llvm::writeArchive(library.string(), members, llvm::SymtabWritingMode::NormalSymtab,
                             llvm::object::Archive::K_GNU, true, false))
    reject_cache(library.parent_path(), llvm::toString(std::move(failed)));
}

}  // namespace

std::string label_in(StringRef bytes) {
  const auto is_end = [](char next) { return next == '"' || next == '\0'; };
  return bytes.split("ufunc_toolchain: ").second.take_until(is_end).str();
}

std::string label_of_library(const std::string& path) {
  const auto library = llvm::MemoryBuffer::getFile(path, false, false);
  return library ? label_in((*library)->getBuffer()) : "";
}

std::string cached_runtime(const runtime_toolchain& toolchain) {
  const std::filesystem::path entry = entry_for(toolchain);
  const std::filesystem::path library = entry / runtime_file_name;
  if (label_of_library(library) == toolchain.label) return library;

  int lock = -1;
  std::error_code failed = llvm::sys::fs::create_directories(entry.string());
  if (!failed) failed = llvm::sys::fs::openFileForWrite((entry / "lock").string(), lock);
  if (failed) reject_cache(entry, failed.message());
  const auto unlock = at_scope_exit([&] { static_cast<void>(llvm::sys::fs::closeFile(lock)); });
  static_cast<void>(llvm::sys::fs::lockFile(lock));
  if (label_of_library(library) == toolchain.label) return library;

  fmt::print(stderr, "ufuncc: note: compiling ufunc's runtime for {}; later links will find it in {}\n",
             toolchain.in_words, entry.string());
  build_runtime(toolchain, library);
  return library;
}

}  // namespace ufunc::tool
