// See host_module.hpp. The macros come from CMake.
#include "host_module.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace ufunc::test {
namespace {

constexpr const char* cuda_on_host =
#include "tests/support/cuda_on_host.cuh.inc"
    ;

}  // namespace

bool can_build_host_modules() {
  return access(UFUNC_HOST_COMPILER, X_OK) == 0 && access(UFUNC_MODULE_FOLDER, W_OK) == 0;
}

void* load_host_module(const std::string& source) {
  const std::string text = cuda_on_host + source;
  const std::string library =
      UFUNC_MODULE_FOLDER "/" + std::to_string(std::hash<std::string>{}(text)) + ".so";
  if (access(library.c_str(), R_OK) != 0) {
    const std::string own = library + "." + std::to_string(getpid());
    std::ofstream(own + ".cpp") << text;
    // A misaligned access would be fatal on a GPU too.
    const std::string command = "'" UFUNC_HOST_COMPILER "' " UFUNC_HOST_FLAGS
                                " -std=c++20 -w -shared -fPIC -ffp-contract=off -fno-strict-aliasing "
                                "-fsanitize=alignment -fsanitize-undefined-trap-on-error '" +
                                own + ".cpp' -o '" + own + "' && mv '" + own + "' '" + library + "'";
    if (std::system(command.c_str()) != 0)
      throw std::runtime_error("the printed code does not compile: " + own + ".cpp");
    unlink((own + ".cpp").c_str());
  }
  void* module = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return module;
}

host_kernel find_host_kernel(void* module, const std::string& name) {
  return reinterpret_cast<host_kernel>(dlsym(module, name.c_str()));
}

}  // namespace ufunc::test
