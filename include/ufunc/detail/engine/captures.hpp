// Finds, in the host's memory, the objects and tables that a call's state leads to.
#pragma once

#include <ufunc/detail/arrays/layout.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <cstring>

namespace ufunc::detail {

constexpr bool is_table(const capture& step) {
  return step.kind != capture_kind::object && step.kind != capture_kind::global;
}

struct table {
  const std::byte* data;
  std::size_t bytes;
};

class capture_reader {
 public:
  capture_reader(const gpu_code& code, const void* state)
      : steps_(code.captures, static_cast<std::size_t>(code.capture_count)),
        state_(static_cast<const std::byte*>(state)) {}

  std::span<const capture> steps() const { return steps_; }

  // Null for a reference inside an object that is itself absent.
  const std::byte* object_of(const capture& step) const {
    return step.kind == capture_kind::global ? static_cast<const std::byte*>(step.address())
                                             : word_at<const std::byte*>(step.pointer_offset);
  }

  table table_of(const capture& step) const {
    const auto* data = word_at<const std::byte*>(step.pointer_offset);
    if (step.kind == capture_kind::fixed_table) return {data, data == nullptr ? 0 : step.bytes};
    if (step.kind == capture_kind::vector) {
      return {data, static_cast<std::size_t>(word_at<const std::byte*>(step.extent_offset) - data)};
    }
    return {data, word_at<std::size_t>(step.extent_offset) * step.bytes};
  }

 private:
  // What the image will hold at that offset, read from the object that it is copied from.
  template <class Word>
  Word word_at(std::size_t image_offset) const {
    const std::byte* source = state_ + image_offset;
    for (const capture& step : steps_) {
      if (is_table(step) || image_offset < step.image_offset ||
          image_offset >= step.image_offset + step.bytes)
        continue;
      const std::byte* object = object_of(step);
      if (object == nullptr) return {};
      source = object + (image_offset - step.image_offset);
    }
    Word word;
    std::memcpy(static_cast<void*>(&word), source, sizeof word);
    return word;
  }

  std::span<const capture> steps_;
  const std::byte* state_;
};

// `visit(capture, table)` for each table that is not empty.
template <class Visit>
void for_each_table(const record& code, const void* state, const Visit& visit) {
  if (code.gpu == nullptr) return;
  const capture_reader reader(*code.gpu, state);
  for (const capture& step : reader.steps()) {
    if (!is_table(step)) continue;
    if (const table found = reader.table_of(step); found.bytes > 0) visit(step, found);
  }
}

}  // namespace ufunc::detail
