// The typed part of `at`.
#pragma once

#include <ufunc/detail/seams/batches.hpp>
#include <ufunc/detail/typed/ready_made.hpp>
#include <ufunc/detail/typed/sort.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Function, class Target, class Values, class Indices>
struct scatter_state {
  using target = Target;
  using value_nodes = Values;
  using index_node = Indices;

  held<Function> function;
  Values values;
  Indices indices;
};

template <class State>
struct update_body {
  using target = typename State::target;
  static constexpr auto slots =
      join_slots(std::array{slot_for<target>(slot_use::update)}, State::value_nodes::slots);
  static constexpr bool masked = false;
  static constexpr bool serial = true;

  static bool run(const void* untyped, void* const* locals) {
    const auto& state = *static_cast<const State*>(untyped);
    auto& element = *static_cast<target*>(locals[0]);
    if constexpr (is_updated<parameter_of<std::remove_cvref_t<decltype(state.function)>, 0>>) {
      state.values.pass_to(state.function, locals + 1, element);
    } else {
      using first = taken_as<parameter_of<std::remove_cvref_t<decltype(state.function)>, 0>, target>;
      const auto before = convert<first>(element);
      ::new (&element) target(convert<target>(state.values.pass_to(state.function, locals + 1, before)));
    }
    return true;
  }
};

template <class State>
struct updates_body {
  static constexpr auto slots =
      join_slots(std::array{slot_for<update_batch>(slot_use::read)}, span_leaf<std::span<std::byte>>::slots);
  static constexpr bool masked = false;
  static constexpr bool serial = true;

  template <std::size_t Leaf>
  static constexpr auto local_bytes =
      static_cast<std::int64_t>(State::value_nodes::slots[Leaf].local_bytes());

  template <std::size_t... Leaf>
  static void update(const void* state, const update_batch batch, std::byte* target,
                     std::index_sequence<Leaf...> /*leaves*/) {
    [[maybe_unused]] std::byte* const values[] = {static_cast<std::byte*>(batch.values[Leaf])..., nullptr};
    const auto apply = [&]([[maybe_unused]] std::int64_t i, std::int64_t offset) {
      void* const locals[] = {target + offset, values[Leaf] + i * local_bytes<Leaf>...};
      update_body<State>::run(state, locals);
    };
    constexpr auto item_bytes = static_cast<std::int64_t>(sizeof(typename State::target));
    const bool is_dense = batch.step_bytes == 0 && batch.row_stride_bytes == item_bytes;
    std::int64_t i = 0;
    // The usual case, in as few instructions as a plain loop has. The hardware's own prefetching stops at
    // each page.
    for (; is_dense && i + 2 <= batch.count && (batch.rows[i] | batch.rows[i + 1]) >= 0; i += 2) {
      (__builtin_prefetch(offset_by(values[Leaf] + i * local_bytes<Leaf>, 2048)), ...);
      const std::int64_t second = batch.rows[i + 1];
      apply(i, batch.rows[i] * item_bytes);
      apply(i + 1, second * item_bytes);
    }
    for (; i < batch.count; ++i) {
      const std::int64_t row = batch.rows[i] < 0 ? batch.rows[i] + batch.row_count : batch.rows[i];
      apply(i, row * batch.row_stride_bytes + i * batch.step_bytes);
    }
  }

  static bool run(const void* state, void* const* locals) {
    update(state, *static_cast<const update_batch*>(locals[0]),
           static_cast<std::byte*>(static_cast<const span_local*>(locals[1])->data),
           std::make_index_sequence<State::value_nodes::slots.size()>{});
    return true;
  }
};

// A huge unsigned index must not pass for a negative one.
template <std::integral Index>
constexpr std::int64_t as_row(Index index) {
  const auto row = static_cast<std::int64_t>(index);
  return std::is_unsigned_v<Index> && row < 0 ? std::numeric_limits<std::int64_t>::max() : row;
}

template <class State>
struct row_body {
  static constexpr auto slots =
      join_slots(State::index_node::slots, std::array{slot_for<std::int64_t>(slot_use::write)});
  static constexpr bool masked = false;
  static constexpr bool serial = false;

  static bool run(const void* state, void* const* locals) {
    *static_cast<std::int64_t*>(locals[slots.size() - 1]) =
        as_row(static_cast<const State*>(state)->indices.evaluate(locals));
    return true;
  }
};

// A sum may use the GPU's atomic additions if it rounds just as they do.
template <class Function, class Target, class... Values>
constexpr algebra scatter_algebra() {
  if constexpr (std::is_same_v<Function, add_function> && std::is_arithmetic_v<Target> &&
                (std::is_arithmetic_v<item_of<Values>> && ...)) {
    if (sizeof(Target) != 4 && sizeof(Target) != 8) return algebra::unknown;
    if (std::is_integral_v<Target>) return algebra::integer_sum;
    if (std::is_same_v<std::common_type_t<Target, item_of<Values>...>, Target>) return algebra::floating_sum;
  }
  return algebra::unknown;
}

// The infinities are written as bits, because the user's file may be built with fast math.
template <class Function, class Target, class... Values>
constexpr neutral_value neutral_of_extreme() {
  if constexpr (is_extreme<Function> && (in_memory<Values> && ...) &&
                (std::is_same_v<item_of<Values>, Target> && ...)) {
    [[maybe_unused]] constexpr bool greatest = std::is_same_v<Function, extreme_function<true>>;
    if constexpr (std::is_integral_v<Target> && sizeof(Target) <= 8) {
      using limits = std::numeric_limits<Target>;
      return {true, static_cast<std::uint64_t>(greatest ? limits::min() : limits::max())};
    }
    if (std::is_same_v<Target, float>) return {true, greatest ? 0xff80'0000U : 0x7f80'0000U};
    if (std::is_same_v<Target, double>) return {true, std::uint64_t{greatest ? 0xfffU : 0x7ffU} << 52};
  }
  return {};
}

constexpr algebra in_order_form(algebra known) {
  return allows_atomic_sum(known) ? algebra::sum_in_order : algebra::in_order;
}

inline constexpr unsigned scatter_options = option::on | option::stream | option::in_order;

inline namespace UFUNC_DETAIL_MODE {

template <class State, algebra Known>
const record& scatter_record() {
  return record_of<State, family::scatter, Known, update_body<State>, row_body<State>, updates_body<State>>();
}

template <class... Options>
serial_order order_of_updates() {
  if constexpr (has_option<option::in_order, Options...>) {
    using row = std::enable_if_t<sizeof...(Options) != 0, std::uint32_t>;  // dependent, so made only if used
    return {&sort_record<form_of_number<row>(), algebra::argsort>()};
  } else {
    return {};
  }
}

template <class Function, class Target, class Indices, class... Values, class... Options>
void scatter_call(const Function& function, Target& target, Indices& indices,
                  const std::tuple<Values&...>& values, Options&... options) {
  const auto bind_values = [&](argument_list& list) {
    return std::apply(
        [&](Values&... each) {
          return bind_each<Function, 1, true>(std::index_sequence_for<Values...>{}, list, each...);
        },
        values);
  };
  using value_nodes = decltype(bind_values(std::declval<argument_list&>()));
  using state = scatter_state<Function, element_of<Target>, value_nodes, node_for<any_parameter, Indices>>;
  constexpr std::size_t count = update_body<state>::slots.size() + state::index_node::slots.size();
  static_assert(count <= max_operands, "ufunc: a call takes at most 32 arrays");
  constexpr algebra known = scatter_algebra<Function, element_of<Target>, Values...>();
  const record& code =
      scatter_record<state, has_option<option::in_order, Options...> ? in_order_form(known) : known>();

  std::array<argument, count> arguments;
  argument_list list(arguments, code.name);
  list.add(target, update_body<state>::slots[0]);
  const state bound{function, bind_values(list),
                    (list.begin(role::indices, 1), detail::bind<any_parameter>(indices, list))};
  call call{.code = code,
            .state = &bound,
            .arguments = arguments,
            .settings = read_options(options...),
            .has_lazy_indices = is_a<std::remove_const_t<Indices>, lazy_call>,
            .neutral = neutral_of_extreme<Function, element_of<Target>, Values...>(),
            .in_order = order_of_updates<Options...>()};
  UFUNC_DETAIL_ENGINE::run_scatter(call);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
