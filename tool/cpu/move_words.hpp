// Moves the locals of a group of lanes between dense memory and a vector for each word.
#pragma once

#include "lane_function.hpp"

namespace ufunc::tool::cpu {

// The hardware's own prefetching stops at each page. Of 512 to 4096 bytes ahead, 2048 is the best on a Xeon,
// if what all the arrays have on the way fits in the nearest cache.
void prefetch(ir_builder& b, Value* address, unsigned bytes, std::size_t array_count);

// `active` is null if all the lanes are. The others then get the words of lane `model`, so that they compute
// nothing that an active lane does not.
std::vector<Value*> load_words(ir_builder& b, Value* address, const local_words& words, unsigned lanes,
                               Value* active = nullptr, unsigned model = 0);

void store_words(ir_builder& b, Value* address, llvm::ArrayRef<Value*> words, unsigned lanes, Value* active);

}  // namespace ufunc::tool::cpu
