// See join_code.hpp. LLVM's linker would not bind a declaration to a local symbol.
#include "join_code.hpp"

#include "host_target.hpp"
#include "passes.hpp"

#include <llvm/IR/DebugInfo.h>

namespace ufunc::tool {

void join_code(Module& file, Module& code) {
  for (llvm::GlobalValue* symbol : llvm::to_vector(llvm::make_pointer_range(code.global_values()))) {
    llvm::GlobalValue* const known = file.getNamedValue(symbol->getName());
    if (known != nullptr && symbol->isDeclaration()) {
      symbol->replaceAllUsesWith(known);
      continue;
    }
    if (known != nullptr && !known->isDeclaration())
      throw std::runtime_error("the file already defines " + known->getName().str() + "; rename that symbol");
    if (known != nullptr) {
      known->replaceAllUsesWith(symbol);
      known->eraseFromParent();
    }
    symbol->removeFromParent();
    if (auto* function = dyn_cast<Function>(symbol)) {
      file.getFunctionList().push_back(function);
      if (!function->isDeclaration()) allow_indirect_calls(*function);
    } else {
      file.insertGlobalVariable(cast<GlobalVariable>(symbol));
    }
  }
}

void join_finished_code(Module& file, Module& code) {
  llvm::DebugInfoFinder described;
  described.processModule(code);
  // Assembly text can describe the files of only one unit.
  for (llvm::DISubprogram* source : described.subprograms()) {
    if (source->getUnit() != nullptr) source->replaceUnit(*file.debug_compile_units_begin());
  }
  const llvm::FramePointerKind frames = file.getFramePointer();
  for (Function& function : code) {
    if (function.isDeclaration()) continue;
    // Without these, it would get those of the command line.
    function.addFnAttr("target-cpu", host().baseline_cpu);
    if (!function.hasFnAttribute("target-features")) function.addFnAttr("target-features", "");
    // A profiler may walk the stack by them.
    if (function.getSubprogram() != nullptr && frames != llvm::FramePointerKind::None)
      function.addFnAttr("frame-pointer", frames == llvm::FramePointerKind::All ? "all" : "non-leaf");
  }
  join_code(file, code);
}

void exempt_from_optimisation(Module& file) {
  for (Function& function : file) {
    if (function.isDeclaration()) continue;
    for (const auto kind : {llvm::Attribute::AlwaysInline, llvm::Attribute::OptimizeForSize,
                            llvm::Attribute::MinSize, llvm::Attribute::OptimizeForDebugging})
      function.removeFnAttr(kind);
    function.addFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
  }
}

}  // namespace ufunc::tool
