// See move_words.hpp.
#include "move_words.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace ufunc::tool::cpu {

void prefetch(ir_builder& b, Value* address, unsigned bytes, std::size_t array_count) {
  constexpr unsigned line_bytes = 64;
  const std::size_t distance = std::min<std::size_t>(2048, 16384 / array_count);
  for (unsigned at = 0; at < bytes; at += line_bytes) {
    // For reading, into every level, as data.
    b.CreateIntrinsic(b.getVoidTy(), llvm::Intrinsic::prefetch,
                      {byte_offset(b, address, distance + at), b.getInt32(0), b.getInt32(3), b.getInt32(1)});
  }
}

std::vector<Value*> load_words(ir_builder& b, Value* address, const local_words& words, unsigned lanes,
                               Value* active, unsigned model) {
  Type* type = llvm::FixedVectorType::get(b.getIntNTy(8 * words.bytes), lanes * words.count);
  const llvm::Align alignment(words.bytes);
  Value* all = nullptr;
  if (active == nullptr) {
    all = b.CreateAlignedLoad(type, address, alignment);
  } else {
    all = b.CreateMaskedLoad(type, address, alignment,
                             b.CreateShuffleVector(active, llvm::createReplicatedMask(words.count, lanes)));
  }
  std::vector<Value*> vectors;
  for (unsigned k = 0; k < words.count; ++k) {
    Value* own = b.CreateShuffleVector(all, llvm::createStrideMask(k, words.count, lanes));
    vectors.push_back(
        active == nullptr
            ? own
            : b.CreateSelect(active, own,
                             b.CreateShuffleVector(own, std::vector(lanes, static_cast<int>(model)))));
  }
  return vectors;
}

void store_words(ir_builder& b, Value* address, llvm::ArrayRef<Value*> words, unsigned lanes, Value* active) {
  const auto count = static_cast<unsigned>(words.size());
  Value* all = count == 1 ? words[0]
                          : b.CreateShuffleVector(llvm::concatenateVectors(b, words),
                                                  llvm::createInterleaveMask(lanes, count));
  const llvm::Align alignment(all->getType()->getScalarSizeInBits() / 8);
  if (active == nullptr) {
    b.CreateAlignedStore(all, address, alignment);
  } else {
    b.CreateMaskedStore(all, address, alignment,
                        b.CreateShuffleVector(active, llvm::createReplicatedMask(count, lanes)));
  }
}

}  // namespace ufunc::tool::cpu
