// See site_module.hpp.
#include "site_module.hpp"

#include "../facts_as_text.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>

namespace ufunc::tool {
namespace {

constexpr const char* facts_metadata = "ufunc.site";

}  // namespace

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
  facts = site_facts_from(take_text(*module, facts_metadata));
  for (std::size_t index = 0; index < facts.bodies.size(); ++index)
    entries.push_back(module->getFunction("body" + std::to_string(index)));
}

}  // namespace ufunc::tool
