// Finds NVRTC and compiles with it.
#include "nvrtc.hpp"

#include "../system/shared_library.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// As nvrtc.h declares them.
struct nvrtc::api {
  using program = void*;
  int (*version)(int* major, int* minor);
  int (*architecture_count)(int* count);
  int (*architectures)(int* values);
  const char* (*error_string)(int result);
  int (*create)(program*, const char* source, const char* name, int header_count, const char* const* headers,
                const char* const* header_names);
  int (*destroy)(program*);
  int (*compile)(program, int option_count, const char* const* options);
  int (*log_size)(program, std::size_t*);
  int (*log)(program, char*);
  int (*ptx_size)(program, std::size_t*);
  int (*ptx)(program, char*);
  int (*cubin_size)(program, std::size_t*);
  int (*cubin)(program, char*);
};

namespace {

constexpr std::array library_names{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"};
constexpr int oldest_major = 12;  // the first with C++20

// Each ends in a slash, except the empty one, which stands for the loader's own path.
std::vector<std::string> folders_to_search(const std::string& first) {
  std::vector<std::string> folders;
  if (!first.empty()) folders.push_back(first + "/");
  folders.emplace_back();
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* const root = std::getenv(variable);
    if (root == nullptr) continue;
    // NVIDIA's installers use the first, and conda and NVIDIA's wheels the second.
    for (const char* folder : {"lib64", "lib"}) folders.push_back(fmt::format("{}/{}/", root, folder));
  }
  for (const char* root : {"/usr/local/cuda", "/usr/local/cuda-13", "/usr/local/cuda-12", "/opt/cuda"}) {
    folders.push_back(fmt::format("{}/lib64/", root));
  }
  return folders;
}

// NVRTC opens its builtins by bare name, which fails if their folder is off the loader's path.
void preload_builtins(const std::string& nvrtc_path, int major, int minor) {
  const std::filesystem::path folder = std::filesystem::path(nvrtc_path).parent_path();
  dlopen((folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_NOW | RTLD_LOCAL);
}

// The front end recurses deeply, and the caller's stack may be small.
void run_on_large_stack(std::packaged_task<compile_result()>& task) {
  constexpr std::size_t stack_bytes = std::size_t{64} << 20;
  const auto start = [](void* argument) -> void* {
    (*static_cast<std::packaged_task<compile_result()>*>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, start, &task) == 0) {
    pthread_join(thread, nullptr);
  } else {
    task();
  }
  pthread_attr_destroy(&attributes);
}

std::string read_output(void* program, int (*get_size)(void*, std::size_t*), int (*get)(void*, char*)) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0) return {};
  std::string output(size, '\0');
  return size != 0 && get(program, output.data()) == 0 ? output : std::string();
}

}  // namespace

nvrtc::nvrtc(const nvrtc_search& search) {
  if (is_statically_linked()) {
    reason_ = "a program that is linked with -static cannot load libnvrtc";
    return;
  }
  reason_ = "libnvrtc was not found; install the CUDA toolkit, or set CUDA_HOME to it";
  for (const std::string& folder : folders_to_search(search.folder)) {
    for (const char* name : library_names) {
      if (try_library(folder + name, search.newest_major)) return;
    }
  }
}

bool nvrtc::try_library(const std::string& file, int newest_major) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return false;
  api found{};
  const bool complete = resolve(library, "nvrtcVersion", found.version) &&
                        resolve(library, "nvrtcGetNumSupportedArchs", found.architecture_count) &&
                        resolve(library, "nvrtcGetSupportedArchs", found.architectures) &&
                        resolve(library, "nvrtcGetErrorString", found.error_string) &&
                        resolve(library, "nvrtcCreateProgram", found.create) &&
                        resolve(library, "nvrtcDestroyProgram", found.destroy) &&
                        resolve(library, "nvrtcCompileProgram", found.compile) &&
                        resolve(library, "nvrtcGetProgramLogSize", found.log_size) &&
                        resolve(library, "nvrtcGetProgramLog", found.log) &&
                        resolve(library, "nvrtcGetPTXSize", found.ptx_size) &&
                        resolve(library, "nvrtcGetPTX", found.ptx) &&
                        resolve(library, "nvrtcGetCUBINSize", found.cubin_size) &&
                        resolve(library, "nvrtcGetCUBIN", found.cubin);
  const std::string path = path_of_library(library);
  int major = 0;
  int minor = 0;
  int count = 0;
  if (!complete || found.version(&major, &minor) != 0 || major < oldest_major ||
      found.architecture_count(&count) != 0) {
    reason_ = fmt::format("{} is not a working NVRTC of CUDA {} or later", path, oldest_major);
    return false;
  }
  if (newest_major != 0 && major > newest_major) {
    reason_ =
        fmt::format("{} is from CUDA {}, and the driver needs one from CUDA {}", path, major, newest_major);
    return false;
  }
  architectures_.resize(static_cast<std::size_t>(count));
  found.architectures(architectures_.data());
  std::ranges::sort(architectures_);
  preload_builtins(path, major, minor);
  api_ = std::make_shared<const api>(found);
  path_ = path;
  version_ = (major * 1000) + (minor * 10);
  reason_.clear();
  return true;
}

std::vector<std::string> nvrtc::options_for(compile_target target) const {
  std::vector<std::string> options{
      fmt::format("-arch={}_{}", target.is_ptx ? "compute" : "sm", target.architecture),
      "-std=c++20",
      "--fmad=false",
      "-default-device",
      "--device-int128",
      "--disable-warnings",
      "--modify-stack-limit=false"};
  // An unknown option is fatal, so the later ones depend on the version.
  if (version_ >= 12040) options.emplace_back("--minimal");
  // The cache would call cuInit, which spoils a later fork, and write files.
  if (version_ >= 12090) options.emplace_back("--no-cache");
  return options;
}

compile_result nvrtc::compile(const std::string& source, compile_target target) const {
  if (!is_loaded()) return {.succeeded = false, .image = {}, .log = reason_};
  std::packaged_task<compile_result()> task([&] { return compile_here(source, target); });
  run_on_large_stack(task);
  return task.get_future().get();
}

compile_result nvrtc::compile_here(const std::string& source, compile_target target) const {
  std::vector<std::string> options = options_for(target);
  // Only a file that was built with -g gives its kernels the user's lines.
  if (source.find("\n#line ") != std::string::npos) options.emplace_back("--generate-line-info");
  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(),
                         [](const std::string& option) { return option.c_str(); });

  compile_result result;
  api::program program = nullptr;
  int status = api_->create(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  if (status == 0) {
    const std::unique_ptr<api::program, int (*)(api::program*)> owner(&program, api_->destroy);
    status = api_->compile(program, static_cast<int>(arguments.size()), arguments.data());
    result.log = read_output(program, api_->log_size, api_->log);
    if (!result.log.empty()) result.log.pop_back();  // its null
    if (status == 0) {
      result.image = target.is_ptx ? read_output(program, api_->ptx_size, api_->ptx)
                                   : read_output(program, api_->cubin_size, api_->cubin);
    }
  }
  result.succeeded = !result.image.empty();
  if (status != 0) result.log += api_->error_string(status);
  return result;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
