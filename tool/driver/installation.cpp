// The macros here come from CMake.
#include "installation.hpp"

#include "../host_target.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace ufunc::tool {
namespace {

std::filesystem::path install_prefix() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

}  // namespace

std::string include_folder() { return std::filesystem::weakly_canonical(install_prefix() / "include"); }
std::string clang_program() { return UFUNC_LLVM_PREFIX "/bin/clang++"; }

std::string runtime_library() {
  const std::filesystem::path folder = install_prefix() / "lib/ufunc";
  if (!is_cross_build()) return folder / "libufunc_runtime.a";
  const std::filesystem::path library = folder / host().name / "libufunc_runtime.a";
  if (!std::filesystem::exists(library)) {
    throw std::runtime_error(fmt::format(
        "cannot link for {}, because this ufunc has no runtime library for it at {}; configure ufunc "
        "with -DUFUNC_CROSS_COMPILER={}-g++, then build and install it again",
        host().name, library.string(), host().debian_triple));
  }
  return library;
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
