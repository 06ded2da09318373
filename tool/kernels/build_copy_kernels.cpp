// A step of the build: compiles the runtime's copy kernels, and writes them as a C++ file.
// Usage: build_copy_kernels NVRTC_FOLDER OUTPUT
#include "kernel_source.hpp"

#include <runtime/kernels/copy_sites.hpp>
#include <runtime/modules/nvrtc.hpp>

#include <fmt/format.h>

#include <fstream>

namespace {

using namespace ufunc::detail::cuda;
using ufunc::tool::kernel_source;
using ufunc::tool::skeleton_source;

std::string copy_source() {
  std::string source = skeleton_source({ufunc::detail::family::map});
  for (std::size_t k = 0; k < copy_site_count; ++k) {
    source += fmt::format(R"(namespace ufunc_prelude::{0} {{
UFUNC_DEVICE int body0(const unsigned char*, unsigned char* from, unsigned char* to, bool) {{
  ufunc_kernels::move<{1}, {1}>(to, from);
  return 0;
}}
}}
)",
                          copy_site_names[k], 1U << k);
    source += kernel_source({.description = copy_site(k),
                             .packet_bytes = 16,
                             .operations = copy_operations,
                             .name = copy_site_names[k]});
  }
  source += fmt::format(R"(namespace ufunc_prelude::{} {{
using namespace ufunc_kernels;
UFUNC_DEVICE int body0(const u8* state, u8* piece, bool) {{
  u8* const address = *reinterpret_cast<u8**>(piece);
  u8* const in_buffer = *reinterpret_cast<u8* const*>(state) + *reinterpret_cast<u32*>(piece + 8);
  const u32 bytes = *reinterpret_cast<u32*>(piece + 12);
  u8* const to = state[8] != 0 ? in_buffer : address;
  const u8* const from = state[8] != 0 ? address : in_buffer;
  const u32 in_words = (u64(to) | u64(from)) % 4 == 0 ? bytes / 4 * 4 : 0;
  for (u32 at = 0; at < in_words; at += 4) move<4, 4>(to + at, from + at);
  for (u32 at = in_words; at < bytes; ++at) to[at] = from[at];
  return 0;
}}
}}
)",
                        listed_site_name);
  return source + kernel_source({.description = listed_site,
                                 .packet_bytes = 16,
                                 .operations = listed_operations,
                                 .name = listed_site_name});
}

// The runtime is built before any program chooses its architectures, so it serves all that one could choose.
// A cubin runs on the later minor versions too.
std::vector<compile_target> targets_for_every_gpu(const nvrtc& compiler) {
  constexpr int oldest = 70;
  std::vector<compile_target> targets;
  for (const int architecture : compiler.architectures()) {
    if (architecture >= oldest && (targets.empty() || targets.back().architecture / 10 != architecture / 10))
      targets.push_back({architecture, false});
  }
  targets.push_back({targets.empty() ? oldest : targets.front().architecture, true});
  return targets;
}

std::string as_literal(std::string_view bytes) {
  std::string text = "\"";
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    text += fmt::format("\\{:o}{}", static_cast<unsigned char>(bytes[at]), at % 64 == 63 ? "\"\n\"" : "");
  }
  return text + "\"";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const nvrtc compiler({.folder = argv[1]});
  const std::string source = copy_source();
  std::string arrays;
  std::string images;
  const std::vector<compile_target> targets = targets_for_every_gpu(compiler);
  for (const compile_target target : targets) {
    const compile_result result = compiler.compile(source, target);
    if (!result.succeeded) {
      fmt::print(stderr,
                 "ufunc: cannot build the copy kernels: {}; to build without CUDA, set UFUNC_WITH_CUDA=OFF\n",
                 result.log);
      return 1;
    }
    arrays += fmt::format("alignas(8) static const unsigned char image{}_{}[] = {};\n", target.architecture,
                          target.is_ptx, as_literal(result.image));
    images += fmt::format("{{image{0}_{2}, {1}, {0}, {2}}}, ", target.architecture, result.image.size(),
                          target.is_ptx);
  }
  std::ofstream output(argv[2]);
  output << fmt::format(R"(#include "runtime/kernels/copy_sites.hpp"
namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {{
{}static const gpu_image images[] = {{{}}};
static void* loaded = nullptr;
const gpu_module copy_module{{images, {}, {}, {}, &loaded}};
}}
)",
                        arrays, images, targets.size(), compiler.version(), as_literal(source));
  return output.flush() ? 0 : 1;
}
