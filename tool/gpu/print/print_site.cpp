// A site's constant tables, then its functions.
#include "print_site.hpp"

#include "print_function.hpp"

#include <fmt/format.h>

namespace ufunc::tool {
namespace print {
namespace {

// Tables are printed as words, whatever their type: only their bytes matter.
class table_printer {
 public:
  explicit table_printer(const symbol_names& symbols) : symbols_(symbols), regions_(symbols.site().regions) {}

  std::string print_all() {
    for (int index = 0; index < regions_.size(); ++index) print(index);
    return text_;
  }

 private:
  enum class progress : std::uint8_t { waiting, started, done };

  void print(int index) {
    const region& memory = regions_[index];
    if (memory.what != region::kind::constant || !memory.is_followed || progress_[index] == progress::done)
      return;
    if (std::exchange(progress_[index], progress::started) == progress::started) {
      throw refusal{
          memory.first_use,
          fmt::format("the constant '{}' points back to itself, which a GPU's tables cannot", memory.name),
          "use indices instead of pointers"};
    }
    auto& variable = *cast<GlobalVariable>(memory.symbol);
    const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
    const std::uint64_t bytes = std::max<std::uint64_t>(1, layout.getTypeAllocSize(variable.getValueType()));
    const std::map<std::int64_t, target_set> pointers = regions_.contents(index);
    std::string words;
    std::string members;
    for (std::uint64_t at = 0; at < bytes; at += 8) {
      const auto pointer = pointers.find(static_cast<std::int64_t>(at));
      const std::string word = pointer != pointers.end() ? address(*pointer->second.begin())
                                                         : fmt::format("{:#x}", word_at(variable, at));
      words += fmt::format("{}{},", at % 32 == 0 ? "\n    " : " ", word);
      members += fmt::format(" {} word{};", word.starts_with("0x") ? "u64" : "const u8*", at / 8);
    }
    if (llvm::any_of(pointers, [](const auto& entry) { return entry.first % 8 != 0; })) {
      throw refusal{memory.first_use,
                    fmt::format("the constant '{}' holds a misaligned pointer", memory.name),
                    "remove its packing"};
    }
    const std::string& name = symbols_.name_of(variable);
    text_ +=
        fmt::format("alignas({}) static __device__ const {} = {{{}\n}};\n",
                    std::max<std::uint64_t>(8, variable.getAlign().valueOrOne().value()),
                    pointers.empty() ? "u64 " + name + "[]" : "struct {" + members + " } " + name, words);
    progress_[index] = progress::done;
  }

  std::string address(target leads_to) {
    const region& memory = regions_[leads_to.region];
    if (memory.what != region::kind::constant || !memory.is_followed) {
      return fmt::format("{:#x}",
                         number_for_region(leads_to.region) + static_cast<std::uint64_t>(leads_to.offset));
    }
    print(leads_to.region);
    return fmt::format("(const u8*)&{} + {}", symbols_.name_of(*memory.symbol), leads_to.offset);
  }

  // Adds the bytes that fall in `word`, for a value that starts at `offset` from it.
  static void write_bytes(Constant& value, std::int64_t offset, const llvm::DataLayout& layout,
                          std::uint64_t& word) {
    const auto size = static_cast<std::int64_t>(layout.getTypeStoreSize(value.getType()));
    if (offset >= 8 || offset + size <= 0 || value.isNullValue() || isa<llvm::UndefValue>(value)) return;
    if (isa<llvm::ConstantInt>(value) || isa<llvm::ConstantFP>(value)) {
      const llvm::APInt bits =
          (isa<llvm::ConstantInt>(value) ? cast<llvm::ConstantInt>(value).getValue()
                                         : cast<llvm::ConstantFP>(value).getValue().bitcastToAPInt())
              .zext(static_cast<unsigned>(8 * (size + 8)));
      word |= (offset >= 0 ? bits.shl(static_cast<unsigned>(8 * offset))
                           : bits.lshr(static_cast<unsigned>(-8 * offset)))
                  .trunc(64)
                  .getZExtValue();
    } else if (auto* as_struct = dyn_cast<llvm::StructType>(value.getType())) {
      for (unsigned k = 0; k < as_struct->getNumElements(); ++k) {
        write_bytes(
            *value.getAggregateElement(k),
            offset + static_cast<std::int64_t>(layout.getStructLayout(as_struct)->getElementOffset(k)),
            layout, word);
      }
    } else if (value.getType()->isArrayTy() || value.getType()->isVectorTy()) {
      const auto stride =
          static_cast<std::int64_t>(layout.getTypeAllocSize(value.getType()->getContainedType(0)));
      for (std::int64_t k = std::max<std::int64_t>(0, -offset / stride); offset + k * stride < 8; ++k) {
        if (Constant* item = value.getAggregateElement(static_cast<unsigned>(k)))
          write_bytes(*item, offset + k * stride, layout, word);
      }
    }
  }

  static std::uint64_t word_at(GlobalVariable& variable, std::uint64_t at) {
    std::uint64_t word = 0;
    write_bytes(*variable.getInitializer(), -static_cast<std::int64_t>(at),
                variable.getParent()->getDataLayout(), word);
    return word;
  }

  const symbol_names& symbols_;
  region_table& regions_;
  std::map<int, progress> progress_;
  std::string text_;
};

}  // namespace
}  // namespace print

std::string print_site(const printed_site& site, const std::string& name_space) {
  const print::symbol_names symbols(site);
  std::string declarations = print::table_printer(symbols).print_all();
  std::string definitions;
  for (const auto [index, function] : llvm::enumerate(site.functions)) {
    const print::printed_function printed =
        print::print_function(*function, index < site.entry_count, symbols);
    declarations += printed.declaration;
    definitions += printed.definition;
  }
  return fmt::format("namespace ufunc_prelude::{} {{\n{}{}}}\n", name_space, declarations, definitions);
}

}  // namespace ufunc::tool
