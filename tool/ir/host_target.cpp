// See host_target.hpp.
#include "host_target.hpp"

#include "instruction_sets.hpp"

#include <llvm/TargetParser/Host.h>

#include <climits>
#include <stdexcept>

namespace ufunc::tool {
namespace {

constexpr std::array known_hosts{
    host_target{.architecture = llvm::Triple::x86_64,
                .name = "x86_64",
                .debian_triple = "x86_64-linux-gnu",
                .baseline_cpu = "x86-64",
                .branch_target_attribute = nullptr,
                .passes_pointers_as_integers = false,
                .long_double = Type::X86_FP80TyID,
                .long_double_bits = 80,
                .ilogb_of_zero = INT_MIN,
                .ilogb_of_nan = INT_MIN,
                .instruction_sets = cpu::x86_sets},
    host_target{.architecture = llvm::Triple::aarch64,
                .name = "aarch64",
                .debian_triple = "aarch64-linux-gnu",
                .baseline_cpu = "generic",
                .branch_target_attribute = "branch-target-enforcement",
                .passes_pointers_as_integers = true,
                .long_double = Type::FP128TyID,
                .long_double_bits = 128,
                .ilogb_of_zero = -INT_MAX,
                .ilogb_of_nan = INT_MAX,
                .instruction_sets = cpu::aarch64_sets},
};

struct host_choice {
  const host_target* target = nullptr;
  llvm::Triple triple;
};

host_choice& current_host() {
  static host_choice choice;
  return choice;
}

}  // namespace

const host_target* host_for(const llvm::Triple& triple) {
  const bool has_short_pointers = triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32;
  if (!triple.isOSLinux() || triple.isAndroid() || has_short_pointers) return nullptr;
  for (const host_target& known : known_hosts) {
    if (known.architecture == triple.getArch()) return &known;
  }
  return nullptr;
}

void choose_host(const host_target& target, const llvm::Triple& triple) {
  current_host() = {&target, triple};
}

const host_target& host() {
  if (current_host().target == nullptr)
    throw std::logic_error("a step ran before the host was chosen; this is a bug in ufunc");
  return *current_host().target;
}

const llvm::Triple& host_triple() { return current_host().triple; }

bool is_cross_build() { return host().architecture != llvm::Triple(llvm::sys::getProcessTriple()).getArch(); }

}  // namespace ufunc::tool
