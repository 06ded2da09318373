// Runs LLVM's passes.
#include "passes.hpp"

#include "host_target.hpp"
#include "long_double_constants.hpp"
#include "restore_pointers.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Local.h>

#include <stdexcept>

namespace ufunc::tool {
namespace {

// A call that is left over keeps a function scalar, or its locals in memory, so this is six times that of
// -O3.
constexpr int inline_threshold = 1500;

// One for the process: it caches the tables of each instruction set, which are slow to build.
llvm::TargetMachine& machine_for(const Module& module) {
  static const std::unique_ptr<llvm::TargetMachine> machine = [&] {
    std::string problem;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
    if (target == nullptr)
      throw std::runtime_error(problem + "; use an LLVM that was built with this target");
    llvm::TargetOptions options;
    options.UseInitArray = true;
    return std::unique_ptr<llvm::TargetMachine>(
        target->createTargetMachine(module.getTargetTriple(), host().baseline_cpu, "", options,
                                    llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Default));
  }();
  return *machine;
}

llvm::PipelineTuningOptions tuning() {
  llvm::PipelineTuningOptions options;
  options.InlinerThreshold = inline_threshold;
  return options;
}

struct pointer_pass : llvm::PassInfoMixin<pointer_pass> {
  static llvm::PreservedAnalyses run(Function& function, llvm::FunctionAnalysisManager& /*analyses*/) {
    return restore_pointers(function) ? llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>()
                                      : llvm::PreservedAnalyses::all();
  }
};

struct optimiser {
  explicit optimiser(const Module& module) : builder(&machine_for(module), tuning()) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    if (host().passes_pointers_as_integers) {
      builder.registerPeepholeEPCallback(
          [](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) { passes.addPass(pointer_pass()); });
    }
  }

  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
};

}  // namespace

void initialise_target() {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  llvm::InitializeAllAsmParsers();
}

void allow_indirect_calls(Function& function) {
  if (const char* attribute = host().branch_target_attribute) function.addFnAttr(attribute);
}

void drop_handlers(Function& function) {
  for (auto* invoke : all_of_kind<llvm::InvokeInst>(function)) llvm::changeToCall(invoke);
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

void simplify(Module& module) {
  do {
    optimiser passes(module);
    passes.builder
        .buildModuleSimplificationPipeline(llvm::OptimizationLevel::O2, llvm::ThinOrFullLTOPhase::None)
        .run(module, passes.modules);
  } while (fold_long_double_math(module));
}

void simplify(Function& function) {
  optimiser passes(*function.getParent());
  passes.builder
      .buildFunctionSimplificationPipeline(llvm::OptimizationLevel::O2, llvm::ThinOrFullLTOPhase::None)
      .run(function, passes.functions);
}

void run_passes(Function& function, StringRef passes) {
  optimiser with(*function.getParent());
  llvm::FunctionPassManager pipeline;
  llvm::cantFail(with.builder.parsePassPipeline(pipeline, passes));
  pipeline.run(function, with.functions);
}

void run_passes(Module& module, StringRef passes) {
  optimiser with(module);
  llvm::ModulePassManager pipeline;
  llvm::cantFail(with.builder.parsePassPipeline(pipeline, passes));
  pipeline.run(module, with.modules);
}

std::string object_code_of(Module& module) {
  for (Function& function : module) {
    if (!function.isDeclaration()) allow_indirect_calls(function);
  }
  llvm::SmallString<0> text;
  {
    llvm::raw_svector_ostream stream(text);
    llvm::legacy::PassManager passes;
    machine_for(module).addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
    passes.run(module);
  }
  return std::string(text);
}

}  // namespace ufunc::tool
