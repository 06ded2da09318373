// Loads each module once for each context, and remembers the kernels that have been asked for.
#include "modules.hpp"

#include "../memory/memory.hpp"
#include "images.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <deque>
#include <map>
#include <mutex>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

struct loaded_module {
  CUmodule module = nullptr;
  std::string reason;  // why not, if `module` is null
};

// The two kinds of node below are added at the head of a list under the cache's lock, and are then constant
// but for the list of kernels, so launches read them without it.
struct kernel_node {
  const kernel_node* next;
  std::string suffix;
  CUfunction found;
};

struct code_node {
  code_node* next = nullptr;
  const device* gpu = nullptr;
  const loaded_module* module = nullptr;
  std::atomic<const kernel_node*> kernels{nullptr};
};

// Keyed by content, because a library with kernels may be unloaded, and loaded again at another address.
struct module_cache {
  std::mutex lock;
  std::map<std::pair<const device*, std::size_t>, loaded_module> modules;
  std::deque<code_node> codes;
  std::deque<kernel_node> kernels;
};

module_cache& known_modules() {
  static auto* const cache = new module_cache;
  return *cache;
}

std::span<const gpu_image> all_images(const gpu_module& module) {
  return {module.images, static_cast<std::size_t>(module.image_count)};
}

std::size_t hash_of_module(const gpu_module& module) {
  const std::hash<std::string_view> hash;
  std::size_t sum = hash(module.source != nullptr ? module.source : "");
  for (const gpu_image& image : all_images(module)) {
    sum = (sum * 31) + hash({reinterpret_cast<const char*>(image.bytes), image.size});
  }
  return sum;
}

bool is_fault_of_image(int result) {
  switch (result) {
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_INIT_FAILED:
    case CUDA_ERROR_NOT_SUPPORTED: return true;
    default: return false;
  }
}

// Throws for a failure that is not the image's, so that it is not remembered.
loaded_module load_image(device& gpu, const void* image) {
  CUmodule module = nullptr;
  const int result = retry_with_pool_trimmed(gpu, [&] { return driver.ModuleLoadData(&module, image); });
  if (is_fault_of_image(result)) return {nullptr, "the driver refused it with " + describe_result(result)};
  check(result, "cuModuleLoadData");
  return {module, {}};
}

loaded_module load_embedded(const gpu_module& module, device& gpu) {
  const int driver_major = load_driver().version / 1000;
  if (driver_major < module.toolkit_version / 1000) {
    return {nullptr, fmt::format("the kernels were built with CUDA {} and the driver is for CUDA {}",
                                 module.toolkit_version / 1000, driver_major)};
  }
  loaded_module result{nullptr, "the program has no kernel image for it"};
  for (const gpu_image* image : images_for(all_images(module), gpu.limits.architecture)) {
    result = load_image(gpu, image->bytes);
    if (result.module != nullptr) break;
    result.reason = "the program has a kernel image for it, but " + result.reason;
  }
  return result;
}

loaded_module compile_and_load(const gpu_module& module, device& gpu) {
  static const auto* const compiler = new nvrtc({.folder = {}, .newest_major = load_driver().version / 1000});
  if (!compiler->is_loaded()) return {nullptr, compiler->reason()};
  const std::optional<compile_target> target = target_for(compiler->architectures(), gpu.limits.architecture);
  if (!target) return {nullptr, compiler->path() + " does not support a GPU this old"};
  const compile_result compiled = compiler->compile(module.source != nullptr ? module.source : "", *target);
  if (!compiled.succeeded) return {nullptr, compiled.log};
  return load_image(gpu, compiled.image.data());
}

loaded_module load_module(const gpu_module& module, device& gpu) {
  loaded_module embedded = load_embedded(module, gpu);
  if (embedded.module != nullptr) return embedded;
  loaded_module compiled = compile_and_load(module, gpu);
  if (compiled.module != nullptr) return compiled;
  return {nullptr,
          fmt::format("no kernel can run on {} (sm_{}): {}; compiling one failed too: {}; rebuild with "
                      "architecture {} and a toolkit no newer than the driver",
                      gpu.name, gpu.limits.architecture, embedded.reason, compiled.reason,
                      gpu.limits.architecture)};
}

// Needs the cache's lock. The module's word remembers its hash, which is the same for every device.
const loaded_module& module_for(module_cache& cache, const gpu_module& module, device& gpu) {
  if (*module.loaded == nullptr) *module.loaded = as_pointer(hash_of_module(module));
  const std::pair key{&gpu, device_address(*module.loaded)};
  const auto found = cache.modules.find(key);
  return found != cache.modules.end() ? found->second
                                      : cache.modules.emplace(key, load_module(module, gpu)).first->second;
}

// The limit reserves memory for every resident thread, so it is raised only for kernels that need it.
void raise_stack_limit(device& gpu, std::size_t bytes) {
  std::size_t limit = 0;
  UFUNC_CUDA(CtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
  if (limit >= bytes) return;
  check(retry_with_pool_trimmed(gpu, [&] { return driver.CtxSetLimit(CU_LIMIT_STACK_SIZE, bytes); }),
        "cuCtxSetLimit");
}

code_node* first_code_node(const gpu_code& code) {
  return static_cast<code_node*>(std::atomic_ref(*code.loaded).load(std::memory_order_acquire));
}

code_node* find_code_node(const gpu_code& code, const device& gpu) {
  code_node* node = first_code_node(code);
  while (node != nullptr && node->gpu != &gpu) node = node->next;
  return node;
}

code_node& add_code_node(const gpu_code& code, device& gpu) {
  module_cache& cache = known_modules();
  const std::scoped_lock lock(cache.lock);
  if (code_node* raced = find_code_node(code, gpu)) return *raced;
  const context_scope context(gpu);
  const loaded_module& module = module_for(cache, *code.module, gpu);
  if (module.module != nullptr && code.stack_bytes != 0) raise_stack_limit(gpu, code.stack_bytes);
  code_node& node = cache.codes.emplace_back();
  node.next = first_code_node(code);
  node.gpu = &gpu;
  node.module = &module;
  std::atomic_ref(*code.loaded).store(&node, std::memory_order_release);
  return node;
}

code_node& code_node_for(const gpu_code& code, device& gpu) {
  code_node* node = find_code_node(code, gpu);
  return node != nullptr ? *node : add_code_node(code, gpu);
}

const kernel_node* find_kernel_node(const code_node& code, std::string_view suffix) {
  const kernel_node* node = code.kernels.load(std::memory_order_acquire);
  while (node != nullptr && node->suffix != suffix) node = node->next;
  return node;
}

CUfunction look_up_kernel(device& gpu, CUmodule module, const std::string& name) {
  CUfunction found = nullptr;
  check(retry_with_pool_trimmed(gpu, [&] { return driver.ModuleGetFunction(&found, module, name.c_str()); }),
        "cuModuleGetFunction");
  return found;
}

const kernel_node& add_kernel_node(const gpu_code& code, code_node& node, device& gpu,
                                   std::string_view suffix) {
  if (node.module->module == nullptr) throw gpu_unavailable(node.module->reason);
  module_cache& cache = known_modules();
  const std::scoped_lock lock(cache.lock);
  if (const kernel_node* raced = find_kernel_node(node, suffix)) return *raced;
  CUfunction found = look_up_kernel(gpu, node.module->module, std::string(code.kernel_prefix).append(suffix));
  const kernel_node& added =
      cache.kernels.emplace_back(kernel_node{node.kernels.load(), std::string(suffix), found});
  node.kernels.store(&added, std::memory_order_release);
  return added;
}

}  // namespace

const char* load_code(const gpu_code& code, device& gpu) {
  const loaded_module& module = *code_node_for(code, gpu).module;
  return module.module != nullptr ? nullptr : module.reason.c_str();
}

CUfunction find_kernel(const gpu_code& code, device& gpu, std::string_view suffix) {
  code_node& node = code_node_for(code, gpu);
  const kernel_node* known = find_kernel_node(node, suffix);
  return (known != nullptr ? *known : add_kernel_node(code, node, gpu, suffix)).found;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
