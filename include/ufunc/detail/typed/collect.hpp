// What binding hands a call's arrays to: a list of arguments, or just pointers if all are dense on the host.
#pragma once

#include <ufunc/detail/layouts/argument.hpp>
#include <ufunc/detail/typed/lazy_call.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class argument_list {
 public:
  argument_list(std::span<argument> room, const char* name) : room_(room), name_(name) {}

  // The arguments that follow belong to this operand or option.
  void begin(role part, int number) {
    part_ = part;
    number_ = number;
  }
  std::size_t size() const { return size_; }
  std::span<argument> from(std::size_t first) const { return room_.subspan(first, size_ - first); }
  // Fixes the shape of the arguments from `first` on, for the indices among them.
  shape settle(std::size_t first) const { return settle_shape(name_, from(first)); }

  template <class Operand>
  void add(Operand& operand, const slot& form) {
    using plain = std::remove_const_t<Operand>;
    if constexpr (std::is_same_v<plain, index_operand>) {
      next(form, pending::index).index_axis = operand.axis;
    } else if constexpr (std::is_same_v<plain, fold_position>) {
      next(form, pending::fold_position);
    } else if constexpr (std::is_same_v<plain, counting>) {
      next(form).array = access::layout_of(operand);
    } else if constexpr (is_bit_vector<plain>) {
      layout& bytes = next(form).array = allocate(name_, {operand.size()}, 1, on_host, nullptr);
      for (std::size_t i = 0; i < operand.size(); ++i)
        bytes.data[i] = static_cast<std::byte>(bool{operand[i]});
    } else {
      next(form).array = layout_of(operand);
    }
  }

  // A single variable, as a 0-D array.
  void add_variable(void* variable, const slot& form) {
    next(form).array =
        row_major(variable, std::span(form.core_shape.data(), form.core_rank), form.item_bytes);
  }

  void add_new_result(const slot& form) { next(form, pending::new_result); }

 private:
  argument& next(const slot& form, pending missing = pending::nothing) {
    argument& added = room_[size_++];
    added.form = form;
    added.part = part_;
    added.number = number_;
    added.missing = missing;
    return added;
  }

  std::span<argument> room_;
  const char* name_;
  std::size_t size_ = 0;
  role part_ = role::operand;
  int number_ = 1;
};

// Leaves `count` negative unless every array is 1-D, dense, on the host and of one length.
template <std::size_t Capacity>
struct dense_list {
  void begin(role /*part*/, int /*number*/) {}
  std::size_t size() const { return added; }
  void settle(std::size_t /*first*/) const {}
  void add_variable(void* /*variable*/, const slot& /*form*/) { add_items(nullptr, -1); }

  template <class Operand>
  void add(Operand& operand, const slot& form) {
    if constexpr (host_range<Operand>) {
      const std::span items(operand);
      const bool is_on_host = owns_elements<Operand> || device_of_borrowed(items.data()) == on_host;
      add_items(items.data(), is_on_host ? static_cast<std::int64_t>(items.size()) : -1);
    } else if constexpr (own_array<Operand> && !std::is_trivially_copyable_v<Operand>) {
      const layout& array = access::layout_of(operand);
      const bool fits =
          array.device == on_host && array.rank() == 1 && array.stride_bytes[0] == form.item_bytes;
      add_items(array.data, fits ? array.extents[0] : -1);
    } else {
      add_items(nullptr, -1);
    }
  }

  void add_items(const void* data, std::int64_t length) {
    count = added == 0 || count == length ? length : -1;
    arrays[added++] = const_cast<void*>(data);
  }

  std::array<void*, Capacity> arrays;
  std::size_t added = 0;
  std::int64_t count = -1;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
