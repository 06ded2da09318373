// Times the functions of ispc_peer.ispc, which it finds by name. Usage: ispc_peer LIBRARY
#include "cpu_workloads.hpp"

#include <dlfcn.h>

namespace {

template <class... Arrays>
void time_function(void* library, const std::string& workload, std::size_t count, Arrays*... arrays) {
  const std::string name = "ispc_" + (workload == "atan2_16" ? "atan2" : workload);
  const auto function = reinterpret_cast<void (*)(int, Arrays*...)>(dlsym(library, name.c_str()));
  if (function != nullptr)
    bench::report_workload(workload.c_str(), "ISPC", count,
                           [&] { function(static_cast<int>(count), arrays...); });
}

}  // namespace

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  if (library == nullptr) return 2;
  bench::for_each_workload([&](auto workload, auto result, const auto& first, const auto&... rest) {
    if constexpr (requires { result.second; }) {
      time_function(library, workload.name, first.size(), result.first.data(), result.second.data(),
                    first.data(), rest.data()...);
    } else {
      time_function(library, workload.name, first.size(), result.data(), first.data(), rest.data()...);
    }
  });
}
