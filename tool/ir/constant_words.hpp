// A constant's bytes as 64-bit words, whatever its type.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace llvm {
class GlobalVariable;
}

namespace ufunc::tool {

struct constant_word {
  std::uint64_t value = 0;  // or the offset from the symbol
  std::string symbol;       // whose address the word holds, if any
};

// The last word is padded with zeros. An address that is not aligned to a word is left out.
std::vector<constant_word> words_of(llvm::GlobalVariable& constant);

}  // namespace ufunc::tool
