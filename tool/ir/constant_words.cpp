// See constant_words.hpp.
#include "constant_words.hpp"

#include "aggregates.hpp"
#include "ir.hpp"

namespace ufunc::tool {

std::vector<constant_word> words_of(GlobalVariable& constant) {
  const llvm::DataLayout& layout = constant.getParent()->getDataLayout();
  const std::uint64_t bytes = std::max<std::uint64_t>(1, layout.getTypeAllocSize(constant.getValueType()));
  std::vector<constant_word> words((bytes + 7) / 8);
  for_each_scalar(*constant.getInitializer(), 0, layout, [&](Constant& scalar, std::uint64_t offset) {
    if (isa<llvm::ConstantInt>(scalar) || isa<llvm::ConstantFP>(scalar)) {
      const auto size = static_cast<unsigned>(layout.getTypeStoreSize(scalar.getType()));
      const llvm::APInt bits =
          (isa<llvm::ConstantInt>(scalar) ? cast<llvm::ConstantInt>(scalar).getValue()
                                          : cast<llvm::ConstantFP>(scalar).getValue().bitcastToAPInt())
              .zext(8 * size);
      for (unsigned k = 0; k < size; ++k)
        words[(offset + k) / 8].value |= bits.extractBitsAsZExtValue(8, 8 * k) << 8 * ((offset + k) % 8);
    } else if (const auto [symbol, within] = address_in(scalar, layout);
               symbol != nullptr && offset % 8 == 0) {
      words[offset / 8] = {static_cast<std::uint64_t>(within), symbol->getName().str()};
    }
  });
  return words;
}

}  // namespace ufunc::tool
