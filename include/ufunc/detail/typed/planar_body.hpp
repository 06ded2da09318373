// A map's body with a slot for each item of each core. When the items lie in rows of their own, as a solver's
// do, the CPU's vectors can then load them where they are.
#pragma once

#include <ufunc/detail/seams/site.hpp>

#include <cstring>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Body>
constexpr std::size_t items_before(std::size_t slot_index) {
  std::size_t items = 0;
  for (std::size_t k = 0; k < slot_index; ++k) items += Body::slots[k].core_items();
  return items;
}

template <class Body>
inline constexpr bool has_planar_form = items_before<Body>(Body::slots.size()) > Body::slots.size() &&
                                        items_before<Body>(Body::slots.size()) <= max_operands;

template <class Body>
struct planar_body {
  static constexpr auto slots = [] {
    std::array<slot, items_before<Body>(Body::slots.size())> items{};
    std::size_t next = 0;
    for (slot form : Body::slots) {
      const std::size_t count = form.core_items();
      form.core_rank = 0;
      for (std::size_t item = 0; item < count; ++item) items[next++] = form;
    }
    return items;
  }();
  static constexpr bool masked = Body::masked;
  static constexpr bool serial = false;

  template <std::size_t Slot>
  struct whole_local {
    static constexpr slot form = Body::slots[Slot];
    static constexpr std::size_t first = items_before<Body>(Slot);
    static constexpr std::size_t item_bytes = form.item_bytes;
    static constexpr std::size_t count = form.core_items();

    void* gather(void* const* locals) {
      if constexpr (form.core_rank == 0) return locals[first];
      if constexpr (form.is_read()) {
        UFUNC_DETAIL_UNROLL(32)
        for (std::size_t item = 0; item < count; ++item)
          std::memcpy(bytes + item * item_bytes, locals[first + item], item_bytes);
      }
      return bytes;
    }

    void scatter([[maybe_unused]] void* const* locals) const {
      if constexpr (form.core_rank > 0 && form.is_written()) {
        UFUNC_DETAIL_UNROLL(32)
        for (std::size_t item = 0; item < count; ++item)
          std::memcpy(locals[first + item], bytes + item * item_bytes, item_bytes);
      }
    }

    alignas(form.alignment) std::byte bytes[count * item_bytes];
  };

  template <std::size_t... Slot>
  static bool run_each(const void* state, void* const* locals, std::index_sequence<Slot...> /*slots*/) {
    struct : whole_local<Slot>... {
    } wholes;
    void* const gathered[] = {static_cast<whole_local<Slot>&>(wholes).gather(locals)...};
    if (!Body::run(state, gathered)) return false;
    (static_cast<whole_local<Slot>&>(wholes).scatter(locals), ...);
    return true;
  }

  static bool run(const void* state, void* const* locals) {
    return run_each(state, locals, std::make_index_sequence<Body::slots.size()>{});
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
