// What a ufunc::function holds: every site that its signature allows, compiled where it was made.
#pragma once

#include <ufunc/detail/typed/fold.hpp>
#include <ufunc/detail/typed/scatter.hpp>
#include <ufunc/detail/typed/tags.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Gives any callable one signature.
template <class Function, class Result, class... Parameters>
struct with_signature {
  Result operator()(Parameters... arguments) const {
    if constexpr (std::is_void_v<Result>) {
      function(arguments...);
    } else {
      return convert<Result>(function(arguments...));
    }
  }
  Function function;
};

template <class T>
struct innermost {
  using type = T;
};
template <class T, std::size_t N>
struct innermost<std::array<T, N>> : innermost<T> {};
template <class T, std::size_t N>
struct innermost<std::span<T, N>> {
  using type = std::remove_const_t<T>;
};

// The items of the one kind of operand that an erased function takes for a parameter.
template <class Parameter>
using erased_item = typename innermost<std::remove_cvref_t<Parameter>>::type;

template <class Parameter>
using erased_leaf = node_for<Parameter, view<erased_item<Parameter>>>;

template <class Operand, class Item>
constexpr bool holds_items() {
  if constexpr (in_memory<Operand>) {
    using given = std::remove_const_t<element_of<Operand>>;
    return std::is_same_v<given, Item> || std::is_same_v<typename innermost<given>::type, Item>;
  } else {
    return false;
  }
}

// Whether To is a std::reference_wrapper, or else a pointer or a view such as std::string_view that is made
// of a struct. The type of any other class does not say whether it points into what it is made of.
template <class To, class From>
inline constexpr bool may_point_into =
    !std::is_same_v<To, From> &&
    (!std::is_same_v<std::unwrap_reference_t<To>, To> ||
     (std::is_class_v<From> && (std::is_pointer_v<To> || std::ranges::enable_borrowed_range<To>)));

template <class Result, class... Parameters>
inline constexpr bool is_fold_signature =
    std::is_same_v<std::tuple<std::remove_cvref_t<Parameters>...>, std::tuple<Result, Result>> &&
    (0 + ... + int{is_updated<Parameters>}) == 0;

struct erased_call {
  family kind = family::map;
  std::span<argument> arguments;
  call_settings settings;
  bool is_masked = false;  // by an argument of bool, before the outputs
  const void* initial = nullptr;
  segment_offsets offsets{};
  bool is_in_order = false;  // for a fold
  serial_order order_of_updates{};
};

class erased_function {
 public:
  erased_function() = default;
  erased_function(const erased_function&) = delete;
  erased_function& operator=(const erased_function&) = delete;
  virtual ~erased_function() = default;
  virtual void run(const erased_call& given) const = 0;
};

inline namespace UFUNC_DETAIL_MODE {

template <class Function, class Result, class... Parameters>
class erased_model final : public erased_function {
 public:
  explicit erased_model(const Function& function) : typed_{function} {}

  void run(const erased_call& given) const override {
    if (given.is_masked) return run_masked_by<read_leaf<bool, bool>>(given);
    run_masked_by<no_mask>(given);
  }

 private:
  using typed = with_signature<Function, Result, Parameters...>;

  template <class... Parts>
  static output_list<output<Parts, Parts>...> outputs_of(std::tuple<Parts...>*);

  template <class Mask>
  void run_masked_by(const erased_call& given) const {
    if constexpr (is_fold_signature<Result, Parameters...>) {
      if (given.kind == family::reduce) return fold<family::reduce, Mask>(given);
      if (given.kind == family::scan) return fold<family::scan, Mask>(given);
      if (given.kind == family::segments) return fold<family::segments, Mask>(given);
      if (given.kind == family::scatter) return scatter(given);
    }
    using state = map_state<applied<typed, children_of<erased_leaf<Parameters>...>>, Mask>;
    using outputs =
        decltype(outputs_of(static_cast<typename result_parts<Result, is_split<Result>>::type*>(nullptr)));
    const state bound{{typed_, {}}, {}};
    call call{map_record<state, map_body<state, is_split<Result>, outputs>>(), &bound, given.arguments,
              given.settings};
    UFUNC_DETAIL_ENGINE::run_map(call);
  }

  template <family Kind, class Mask>
  void fold(const erased_call& given) const {
    constexpr bool is_widened = folds_in_float<Function, Result>;
    using value = std::conditional_t<is_widened, float, Result>;
    using folding = std::conditional_t<is_widened, with_signature<Function, float, float, float>, typed>;
    using state = fold_state<folding, read_leaf<value, Result>, Mask, run_time_initial<value>,
                             std::conditional_t<is_widened, cast_function<Result>, copy_function>>;
    run_time_initial<value> start{{room_for<value>{}.value(), false}, false, false};
    if constexpr (has_identity<Function> && std::is_constructible_v<value, int>) {
      ::new (&start) run_time_initial<value>{{value(Function::identity), false}, false, true};
    }
    if (given.initial != nullptr)
      ::new (&start) run_time_initial<value>{
          {*static_cast<const Result*>(given.initial), true}, !given.is_in_order, true};
    const state bound = [&]() -> state {
      if constexpr (is_widened) {
        return {{}, {}, {}, start};
      } else {
        return {typed_, {}, {}, start};
      }
    }();
    run_fold_call<Kind, algebra::either_order, output<Result, Result>>(bound, given.arguments, given.settings,
                                                                       given.offsets, given.is_in_order);
  }

  void scatter(const erased_call& given) const {
    using state = scatter_state<typed, Result, children_of<read_leaf<Result, Result>>,
                                read_leaf<std::int64_t, std::int64_t>>;
    const state bound{typed_, {}, {}};
    constexpr algebra known = scatter_algebra<Function, Result, Result>();
    call call{.code = given.order_of_updates ? scatter_record<state, in_order_form(known)>()
                                             : scatter_record<state, known>(),
              .state = &bound,
              .arguments = given.arguments,
              .settings = given.settings,
              .in_order = given.order_of_updates};
    UFUNC_DETAIL_ENGINE::run_scatter(call);
  }

  typed typed_;
};

// Collects an erased call's arguments. Whatever is not already of the one kind goes through a temporary.
template <std::size_t Capacity>
class erased_arguments {
 public:
  explicit erased_arguments(const call_settings& settings) : settings_(settings), list_(room_, "function") {}

  argument_list& list() { return list_; }
  std::span<argument> all() { return list_.from(0); }

  // `extents` is the call's shape, for an index.
  template <class Parameter, class Operand>
  void add(Operand& operand, const shape& extents = {}) {
    using item = erased_item<Parameter>;
    if constexpr (std::is_same_v<std::remove_const_t<Operand>, index_operand>) {
      const std::size_t axis = checked_axis("index", operand.axis, extents);
      const counting along(
          with_new_axes(row_major(nullptr, {extents[axis]}, 1), 1, extents.size() - axis - 1));
      add<Parameter>(along);
    } else if constexpr (is_updated<Parameter> && std::is_same_v<Operand, std::remove_cvref_t<Parameter>>) {
      list_.add_variable(&operand, erased_leaf<Parameter>::slots[0]);
    } else if constexpr (uniform<Operand&, Parameter>) {
      const auto value = convert<std::remove_cvref_t<Parameter>>(operand);
      add_items<Parameter, std::remove_cvref_t<Parameter>>(
          copied_to(row_major(&value, {}, sizeof value), sizeof value, on_host, nullptr));
    } else if constexpr (holds_items<Operand, item>()) {
      add_items<Parameter, std::remove_const_t<element_of<Operand>>>(layout_of(operand));
    } else {
      const auto converted = converted_to<item>(operand);
      add<Parameter>(converted);
    }
  }

  template <class... Options>
  bool add_mask(const shape& extents, Options&... options) {
    if constexpr (has_option<option::where, Options...>) {
      list_.begin(role::mask, 1);
      add<bool>(find_option<option::where>(options...).mask, extents);
    }
    return has_option<option::where, Options...>;
  }

  template <class Convert, class Operand>
  auto temporary(const Convert& convert_one, Operand& operand) const {
    return map_with({.stream = settings_.stream, .is_internal = true}, convert_one, std::tie(operand));
  }

  template <class To, class Operand>
  auto converted_to(Operand& operand) {
    using from = item_of<Operand>;
    if constexpr (!may_point_into<To, from>) {
      return temporary(convert_function<To>{}, operand);
    } else if constexpr (in_memory<Operand>) {
      return converted_on_host<To, from>(layout_of(operand));
    } else {
      const auto computed = temporary(copy_function{}, operand);
      return converted_on_host<To, from>(layout_of(computed));
    }
  }

 private:
  // A body would convert a copy of each element, which ends at once. These copies last for the whole call.
  template <class To, class From>
  array<To> converted_on_host(const layout& given) {
    const layout& sources = sources_.emplace_back(copied_to(given, sizeof(From), on_host, settings_.stream));
    layout made = allocate("function", given.extents, sizeof(To), on_host, settings_.stream);
    const std::int64_t count = element_count(given.extents);
    for (std::int64_t i = 0; i < count; ++i)
      ::new (reinterpret_cast<To*>(made.data) + i)
          To(convert<To>(reinterpret_cast<const From*>(sources.data)[i]));
    if (given.device != on_host) made = copied_to(made, sizeof(To), given.device, settings_.stream);
    made.portable = given.portable;
    return access::adopt<array<To>>(std::move(made));
  }

  // Elements that are std::arrays become last axes, unless a span is over such elements.
  template <class Parameter, class Element>
  void add_items(layout array) {
    if constexpr (is_std_array<Element> && !std::is_same_v<Element, erased_item<Parameter>>) {
      array.extents.push_back(std::tuple_size_v<Element>);
      array.stride_bytes[array.rank() - 1] = sizeof(typename Element::value_type);
      add_items<Parameter, typename Element::value_type>(std::move(array));
    } else {
      auto items = access::adopt<view<Element>>(std::move(array));
      list_.add(items, erased_leaf<Parameter>::slots[0]);
    }
  }

  call_settings settings_;
  std::array<argument, Capacity> room_;
  argument_list list_;
  std::vector<layout> sources_;
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
