// The bodies of a fold, as site.hpp lists them.
#pragma once

#include <ufunc/detail/typed/ready_made.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct no_initial {};

// With `where`, a part of a fold may hold nothing.
template <class Value>
struct maybe {
  Value value;
  bool present;
};

// A fold in order starts from this, so it is not applied at the end. It serves as an accumulator with and
// without `where`.
template <class Value>
struct leading_initial {
  maybe<Value> start;
};

// For a site that serves calls with and without an initial value, in order or not.
template <class Value>
struct run_time_initial {
  maybe<Value> start;
  bool is_applied_at_end;
  bool stands_for_nothing;
};

// `Project` turns the folded value into the result.
template <class Function, class Source, class Mask, class Initial, class Project>
struct fold_state {
  using value = value_of<Source>;
  static constexpr bool is_masked = !std::is_same_v<Mask, no_mask>;
  static constexpr bool has_initial = !std::is_same_v<Initial, no_initial>;
  static constexpr bool folds_nothing =
      has_initial || (has_identity<Function> && std::is_constructible_v<value, int>);
  using accumulator = std::conditional_t<is_masked, maybe<value>, value>;
  static constexpr auto leaf_slots = join_slots(Source::slots, Mask::slots);

  accumulator element(void* const* locals) const {
    if constexpr (is_masked) {
      if (!mask.evaluate(locals + Source::slots.size())) return {room_for<value>{}.value(), false};
      return {source.evaluate(locals), true};
    } else {
      return source.evaluate(locals);
    }
  }

  accumulator combine(const accumulator& left, const accumulator& right) const {
    if constexpr (is_masked) {
      if (!left.present) return right;
      if (!right.present) return left;
      return {convert<value>(function(left.value, right.value)), true};
    } else {
      return convert<value>(function(left, right));
    }
  }

  // Without a mask the engine has refused a fold of nothing that has no value, so kernels cannot fail here.
  auto finish(const accumulator& folded, bool present) const {
    if constexpr (is_masked) {
      present = present && folded.present;
      if (!present && !has_value_for_nothing()) {
        if constexpr (std::is_same_v<Project, position_function>) {
          throw shape_error(
              "argmin or argmax: `where` leaves no element to choose; test the mask before the call");
        } else {
          throw shape_error(
              "ufunc: `where` leaves a fold with no elements, and so no value; give ufunc::initial");
        }
      }
      return Project{}(with_start(folded.value, present));
    } else {
      return Project{}(with_start(folded, present));
    }
  }

  bool has_value_for_nothing() const {
    if constexpr (is_a<Initial, run_time_initial>) return initial.stands_for_nothing;
    return folds_nothing;
  }

  value with_start(const value& folded, [[maybe_unused]] bool present) const {
    if constexpr (is_a<Initial, run_time_initial>) {
      if (!present) return initial.start.value;
      return initial.is_applied_at_end ? convert<value>(function(initial.start.value, folded)) : folded;
    } else if constexpr (is_a<Initial, leading_initial>) {
      return present ? folded : initial.start.value;
    } else if constexpr (has_initial) {
      return present ? convert<value>(function(initial, folded)) : initial;
    } else if constexpr (folds_nothing) {
      return present ? folded : value(Function::identity);
    } else {
      return folded;
    }
  }

  held<Function> function;
  Source source;
  Mask mask;
  Initial initial;
};

template <class State, bool Serial = false>
struct fold_body {
  using accumulator = typename State::accumulator;
  static constexpr bool masked = false;
  static constexpr bool serial = Serial;
  static constexpr slot read = slot_for<accumulator>(slot_use::read);
  static constexpr slot written = slot_for<accumulator>(slot_use::write);

  static const State& typed(const void* state) { return *static_cast<const State*>(state); }
  static accumulator load(const void* local, std::size_t index = 0) {
    return static_cast<const accumulator*>(local)[index];
  }
  static bool store(void* local, const accumulator& value) {
    ::new (local) accumulator(value);
    return true;
  }
};

template <class State, class Base = fold_body<State>>
struct element_body : Base {
  static constexpr auto slots = join_slots(State::leaf_slots, std::array{Base::written});
  static bool run(const void* state, void* const* locals) {
    return Base::store(locals[State::leaf_slots.size()], Base::typed(state).element(locals));
  }
};

template <class State, class Base = fold_body<State>>
struct combine_body : Base {
  static constexpr std::array slots{Base::read, Base::read, Base::written};
  static bool run(const void* state, void* const* locals) {
    return Base::store(locals[2], Base::typed(state).combine(Base::load(locals[0]), Base::load(locals[1])));
  }
};

template <class State, class Output, class Base = fold_body<State>>
struct finish_body : Base {
  static constexpr std::array slots{Base::read, slot_for<bool>(slot_use::read), Output::slots[0]};
  static bool run(const void* state, void* const* locals) {
    Output::store(locals[2],
                  Base::typed(state).finish(Base::load(locals[0]), *static_cast<const bool*>(locals[1])));
    return true;
  }
};

template <class State, class Base = fold_body<State>>
struct pair_body : Base {
  static constexpr std::array slots{slot_for<typename Base::accumulator[2]>(slot_use::read), Base::written};
  static bool run(const void* state, void* const* locals) {
    return Base::store(locals[1],
                       Base::typed(state).combine(Base::load(locals[0], 0), Base::load(locals[0], 1)));
  }
};

template <class State, class Base = fold_body<State, true>>
struct running_body : Base {
  using items = span_leaf<std::span<typename Base::accumulator>>;
  static constexpr auto slots = items::slots;
  static bool run(const void* state, void* const* locals) {
    const auto values = items{}.evaluate(locals);
    auto so_far = values[0];
    for (std::size_t i = 1; i < values.size(); ++i) {
      Base::store(&so_far, Base::typed(state).combine(so_far, values[i]));
      Base::store(&values[i], so_far);
    }
    return true;
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
