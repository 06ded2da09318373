// See site_module.hpp.
#include "site_module.hpp"

#include "../facts/facts_as_text.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace ufunc::tool {
namespace {

constexpr const char* facts_metadata = "ufunc.site";

}  // namespace

const llvm::DILocation* users_frame(const Instruction& instruction, const site_facts& facts) {
  const llvm::DILocation* frame = instruction.getDebugLoc();
  while (frame != nullptr && (frame->getLine() == 0 || facts.is_library(frame->getFilename())))
    frame = frame->getInlinedAt();
  return frame;
}

void attach_text(Module& module, StringRef name, StringRef text) {
  llvm::LLVMContext& context = module.getContext();
  module.getOrInsertNamedMetadata(name)->addOperand(
      llvm::MDNode::get(context, llvm::MDString::get(context, text)));
}

StringRef take_text(Module& module, StringRef name) {
  llvm::NamedMDNode* attached = module.getNamedMetadata(name);
  const StringRef text = cast<llvm::MDString>(attached->getOperand(0)->getOperand(0))->getString();
  module.eraseNamedMetadata(attached);
  return text;
}

void attach_facts(Module& module, const site_facts& facts) {
  attach_text(module, facts_metadata, to_text(facts));
}

site_facts take_facts(Module& module) { return site_facts_from(take_text(module, facts_metadata)); }

std::string to_bitcode(const Module& module) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  // The optimiser's choices follow the order of uses, so keeping it gives the code that the file itself would
  // give.
  llvm::WriteBitcodeToFile(module, stream, true);
  return bitcode;
}

std::unique_ptr<Module> from_bitcode(StringRef bitcode, llvm::LLVMContext& context) {
  llvm::Expected<std::unique_ptr<Module>> module = llvm::parseBitcodeFile({bitcode, "site"}, context);
  if (!module) throw std::runtime_error("some bitcode cannot be read: " + toString(module.takeError()));
  return std::move(*module);
}

site_module::site_module(StringRef given) : bitcode(given), module(from_bitcode(given, context)) {
  facts = take_facts(*module);
  for (std::size_t index = 0; index < facts.bodies.size(); ++index)
    entries.push_back(module->getFunction("body" + std::to_string(index)));
  const llvm::DISubprogram* source = entries.front()->getSubprogram();
  keeps_lines = source != nullptr && source->getUnit()->getEmissionKind() != llvm::DICompileUnit::NoDebug;
}

}  // namespace ufunc::tool
