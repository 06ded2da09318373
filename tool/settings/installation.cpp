// The macros here come from CMake.
#include "installation.hpp"

#include "../ir/host_target.hpp"

#include <filesystem>

namespace ufunc::tool {
namespace {

std::filesystem::path install_prefix() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

std::string include_folder() { return std::filesystem::weakly_canonical(install_prefix() / "include"); }
std::string clang_program() { return UFUNC_LLVM_PREFIX "/bin/clang++"; }

// Under /usr, the folder also has this machine's C library. That must not come before the C++ library, nor
// before the C library of a compiler that has its own.
std::vector<std::string> own_header_flags() {
  const std::string folder = include_folder();
  return {std::filesystem::exists(folder + "/stdlib.h") ? "-idirafter" : "-isystem", folder};
}

std::string runtime_library() {
  const std::filesystem::path folder = install_prefix() / "lib/ufunc";
  return (is_cross_build() ? folder / host().name : folder) / runtime_file_name;
}

std::string runtime_source_folder() { return install_prefix() / "lib/ufunc/source"; }

std::vector<std::string> cuda_include_folders() {
  std::vector<std::string> folders{UFUNC_CUDA_INCLUDE_FOLDER};
  if (folders[0].empty()) return {};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* toolkit = std::getenv(variable)) folders.push_back(std::string(toolkit) + "/include");
  }
  return folders;
}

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
