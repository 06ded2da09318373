// The typed part of for_each.
#pragma once

#include <ufunc/detail/engine/entry_points.hpp>
#include <ufunc/detail/typed/call_options.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A copy of the function would take the writes to its mutable members.
template <class Function>
struct loop_state {
  const Function& function;
};

// nvcc loses a pack that an alias does not use.
template <std::size_t>
struct coordinate_of {
  using type = std::int64_t;
};

template <class Function, class Axes>
struct loop_body;

template <class Function, std::size_t... Axis>
struct loop_body<Function, std::index_sequence<Axis...>> {
  static constexpr bool is_callable =
      std::is_invocable_v<const Function&, typename coordinate_of<Axis>::type...>;
  static constexpr auto slots = join_slots(coordinate_leaf<typename coordinate_of<Axis>::type>::slots...);
  static constexpr bool masked = false;
  static constexpr bool serial = false;

  // Runs the position that is `steps` further along the last axis.
  static bool run_after(const void* state, void* const* locals, std::int64_t steps) {
    static_cast<void>(static_cast<const loop_state<Function>*>(state)->function(
        *static_cast<const std::int64_t*>(locals[Axis]) + (Axis + 1 == sizeof...(Axis) ? steps : 0)...));
    return true;
  }
  static bool run(const void* state, void* const* locals) { return run_after(state, locals, 0); }

  // A loop that was written with an `int` must not wrap.
  static void check_extents(const shape& extents) {
    (check_extent<std::remove_cvref_t<parameter_of<Function, Axis>>>(Axis, extents[Axis]), ...);
  }

  template <class Parameter>
  static void check_extent([[maybe_unused]] std::size_t axis, [[maybe_unused]] std::int64_t extent) {
    if constexpr (std::is_integral_v<Parameter> && sizeof(Parameter) < sizeof extent) {
      if (extent <= std::int64_t{std::numeric_limits<Parameter>::max()} + 1) return;
      fail<shape_error>("for_each: parameter ", axis + 1, " of the function cannot count to ", extent - 1,
                        "; make it a std::int64_t");
    }
  }
};

template <class Function, std::size_t Rank>
using loop_body_for = loop_body<Function, std::make_index_sequence<Rank>>;

// The fewest coordinates that the function takes.
template <class Function, std::size_t Rank = 1>
constexpr std::size_t loop_rank_of() {
  if constexpr (Rank == max_axes || loop_body_for<Function, Rank>::is_callable) {
    return Rank;
  } else {
    return loop_rank_of<Function, Rank + 1>();
  }
}

// Any integer converts to it, so a list may mix `int` and `std::size_t`.
struct loop_extent {
  template <std::integral Integer>
  loop_extent(Integer given) : value(to_int64(given)) {}
  std::int64_t value;
};

inline namespace UFUNC_DETAIL_MODE {

template <std::size_t Rank, class Function, class... Options>
void loop_call(const shape& extents, const Function& function, const Options&... options) {
  using body = loop_body_for<Function, Rank>;
  if (extents.size() != Rank)
    fail<shape_error>("for_each: the function takes ", Rank, " coordinates, but the shape is ", extents);
  body::check_extents(extents);
  const loop_state<Function> state{function};
  std::array<argument, Rank> arguments;
  call call{.code = record_of<loop_state<Function>, family::map, algebra::loop, body>(),
            .state = &state,
            .arguments = arguments,
            .settings = read_options(options...)};
  UFUNC_DETAIL_ENGINE::run_loop(call, extents);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
