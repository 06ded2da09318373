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

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
