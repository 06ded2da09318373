// Runs Clang on one file, in this process.
#pragma once

#include "../facts/file_facts.hpp"

#include <functional>
#include <memory>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace ufunc::tool {

// `arguments` is a whole command line for Clang's driver, with one source file.

enum class verdict : std::uint8_t { emit, stop, fail };

// What a transform and Clang's back end tell each other.
struct back_end {
  bool is_optimising = false;
  bool is_debug_build = false;  // with -O0 and -g, or with a sanitizer
  // Bitcode that joins the file after its passes, so that the command line can neither slow nor change it.
  std::vector<std::string> finished_code;
};

using file_transform = std::function<verdict(llvm::Module&, source_facts&, back_end&)>;

// `transform` sees the file's IR before any pass has run. Returns false if the file has errors. With
// `first_error`, Clang prints nothing.
bool compile_file(const std::vector<std::string>& arguments, const file_transform& transform,
                  std::string* first_error = nullptr);

// For the tool's own sources, which include nothing. They are compiled for the host.
std::unique_ptr<llvm::Module> compile_text(std::string_view source, llvm::LLVMContext& context);

}  // namespace ufunc::tool
