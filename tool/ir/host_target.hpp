// All that the tool knows of the machine that the user's program is built for, which is the host of its GPUs.
// It need not be the machine that ufuncc runs on. One run of ufuncc builds for one host.
#pragma once

#include <llvm/IR/Type.h>
#include <llvm/TargetParser/Triple.h>

#include <span>

namespace ufunc::tool {

namespace cpu {
struct instruction_set;
}

struct host_target {
  llvm::Triple::ArchType architecture;
  const char* name;           // as `uname -m` prints it
  const char* debian_triple;  // which names the folders of its libraries too
  const char* baseline_cpu;   // LLVM's name for the one that every such machine can stand in for
  // For a function that the tool makes, so that a pointer may lead to it where the hardware checks branches.
  // Null if nothing is needed.
  const char* branch_target_attribute;
  bool passes_pointers_as_integers;  // in small structs; see restore_pointers.hpp
  llvm::Type::TypeID long_double;
  unsigned long_double_bits;
  int ilogb_of_zero;                                       // FP_ILOGB0
  int ilogb_of_nan;                                        // FP_ILOGBNAN
  std::span<const cpu::instruction_set> instruction_sets;  // in the order of detail::isa
};

// Null if ufuncc cannot build for such a machine.
const host_target* host_for(const llvm::Triple& triple);

// The driver calls this before any step runs.
void choose_host(const host_target& target, const llvm::Triple& triple);
const host_target& host();
// As the user's compiler has it, with the vendor and the C library.
const llvm::Triple& host_triple();

// Whether the host is of another kind than the machine that ufuncc runs on.
bool is_cross_build();

// The other type of 128 bits on x86 is __float128.
inline bool is_long_double(const llvm::Type* type) { return type->getTypeID() == host().long_double; }

}  // namespace ufunc::tool
