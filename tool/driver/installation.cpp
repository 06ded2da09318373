// The macros here come from CMake.
#include "installation.hpp"

#include <filesystem>

namespace ufunc::tool {
namespace {

std::filesystem::path install_prefix() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

std::string include_folder() { return std::filesystem::weakly_canonical(install_prefix() / "include"); }
std::string runtime_library() { return install_prefix() / "lib/ufunc/libufunc_runtime.a"; }
std::string clang_program() { return UFUNC_LLVM_PREFIX "/bin/clang++"; }

std::string tool_identity() {
  const std::filesystem::path self = std::filesystem::canonical("/proc/self/exe");
  return self.string() + ' ' +
         std::to_string(std::filesystem::last_write_time(self).time_since_epoch().count());
}

std::string openmp_library() {
  const std::string path = UFUNC_LLVM_PREFIX "/lib/libomp.so";
  return std::filesystem::exists(path) ? path : "";
}

std::string nvrtc_folder() { return UFUNC_NVRTC_FOLDER; }

}  // namespace ufunc::tool
