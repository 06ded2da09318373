// One signature of an exported ufunc: its types, and the sites that Python can call for it.
#pragma once

#include <ufunc/detail/python/guarded_call.hpp>
#include <ufunc/detail/typed/erased_function.hpp>

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

// package/launch.py has the same numbers.
enum class method : std::uint8_t { call, masked_call, reduce, accumulate, reduceat, at };

struct overload {
  std::string type_numbers;  // NumPy's, for the inputs and then the outputs
  std::size_t inputs = 0;
  std::array<prepared_site, 6> sites;

  const prepared_site& site_for(method which) const { return sites[static_cast<std::size_t>(which)]; }
  const body& element() const { return site_for(method::call).own->description->bodies[body_named::element]; }
};

template <class Function>
inline constexpr bool is_ready_made_fold = has_identity<Function> || is_extreme<Function>;

template <class Parameter, class Plain = std::remove_cvref_t<Parameter>>
inline constexpr bool is_output_span = false;
template <class Parameter, class Item, std::size_t N>
inline constexpr bool is_output_span<Parameter, std::span<Item, N>> = !std::is_const_v<Item>;

template <class Function, class Signature>
class overload_maker;

template <class Function, class Result, class... Parameters>
class overload_maker<Function, Result(Parameters...)> {
  using typed = with_signature<Function, Result, Parameters...>;
  using parts = typename result_parts<Result, is_split<Result>>::type;

  static constexpr std::size_t inputs = (0 + ... + int{!is_output_span<Parameters>});
  static_assert(
      inputs > 0 && !(is_updated<Parameters> || ...) &&
          (!std::is_void_v<Result> || inputs < sizeof...(Parameters)),
      "ufunc: a function for Python takes numbers, and returns its results or writes them to spans");
  static_assert(std::ranges::is_sorted(std::array<bool, sizeof...(Parameters)>{
                    is_output_span<Parameters>...}),
                "ufunc: the spans that a function for Python writes must be its last parameters");

 public:
  // `name` must outlive the overload.
  static overload make(const Function& function, const char* name) {
    overload_maker maker(function, name);
    maker.add_types(static_cast<parts*>(nullptr));
    maker.add_map<no_mask>(method::call, static_cast<parts*>(nullptr));
    if constexpr (!has_cores(static_cast<parts*>(nullptr))) {
      maker.add_map<read_leaf<bool, bool>>(method::masked_call, static_cast<parts*>(nullptr));
      if constexpr (is_fold_signature<Result, Parameters...>) maker.add_methods();
    }
    return std::move(maker.made_);
  }

 private:
  overload_maker(const Function& function, const char* name)
      : function_(std::make_shared<const typed>(typed{function})), name_(name) {}

  template <class... Parts>
  static constexpr bool has_cores(std::tuple<Parts...>* /*parts*/) {
    return (is_std_array<Parts> || ...) ||
           (!std::is_same_v<std::remove_cvref_t<Parameters>, erased_item<Parameters>> || ...);
  }

  template <class... Parts>
  void add_types(std::tuple<Parts...>* /*parts*/) {
    made_.inputs = inputs;
    made_.type_numbers = {char{type_number(code_of<erased_item<Parameters>>())}...,
                          char{type_number(code_of<erased_item<Parts>>())}...};
  }

  template <class State>
  void add(method which, const record& code, decltype(prepared_site::make_state) make_state) {
    static_assert(sizeof(State) <= guarded_call::most_state_bytes &&
                  alignof(State) <= guarded_call::state_alignment);
    made_.sites[static_cast<std::size_t>(which)] = {&code, guarded_call::guard(code, name_), make_state,
                                                    function_, is_ready_made_fold<Function>};
  }

  template <class Mask, class... Parts>
  void add_map(method which, std::tuple<Parts...>* /*parts*/) {
    using state = map_state<applied<typed, children_of<erased_leaf<Parameters>...>>, Mask>;
    using outputs = output_list<output<Parts, erased_item<Parts>>...>;
    add<state>(which, map_record<state, map_body<state, is_split<Result>, outputs>>(),
               [](void* room, const void* function, const void* /*initial*/) {
                 ::new (room) state{{*static_cast<const typed*>(function), {}}, {}};
               });
  }

  // Any other function's methods need only its map. A masked reduction has no site either, since its kernels
  // take as long to build as all the others together.
  void add_methods() {
    if constexpr (is_ready_made_fold<Function> || is_a<Function, regroupable>) {
      add_fold<family::reduce>(method::reduce);
      add_fold<family::scan>(method::accumulate);
      add_fold<family::segments>(method::reduceat);
    }
    // Updates come in no fixed order, so the function must also commute.
    if constexpr (is_ready_made_fold<Function>) add_scatter();
  }

  template <family Kind>
  void add_fold(method which) {
    constexpr bool is_widened = folds_in_float<Function, Result>;
    using value = std::conditional_t<is_widened, float, Result>;
    using folding = std::conditional_t<is_widened, with_signature<Function, float, float, float>, typed>;
    using state = fold_state<folding, read_leaf<value, Result>, no_mask, run_time_initial<value>,
                             std::conditional_t<is_widened, cast_function<Result>, copy_function>>;
    add<state>(which,
               fold_record<Kind, is_widened ? algebra::unknown : algebra::plain_elements,
                           output<Result, Result>, state>(),
               [](void* room, [[maybe_unused]] const void* function, const void* initial) {
                 Result first{};
                 const bool is_given = initial != nullptr;
                 if (is_given) std::memcpy(&first, initial, sizeof first);
                 const run_time_initial<value> start{{first, is_given}, is_given, is_given};
                 if constexpr (is_widened) {
                   ::new (room) state{{}, {}, {}, start};
                 } else {
                   ::new (room) state{*static_cast<const typed*>(function), {}, {}, start};
                 }
               });
  }

  void add_scatter() {
    using state = scatter_state<typed, Result, children_of<read_leaf<Result, Result>>,
                                read_leaf<std::int64_t, std::int64_t>>;
    add<state>(method::at,
               record_of<state, family::scatter, scatter_algebra<Function, Result, Result>(),
                         update_body<state>, row_body<state>, updates_body<state>>(),
               [](void* room, const void* function, const void* /*initial*/) {
                 ::new (room) state{*static_cast<const typed*>(function), {}, {}};
               });
  }

  std::shared_ptr<const typed> function_;
  const char* name_;
  overload made_;
};

// The compiled part of a ufunc.
struct exported {
  std::string name;
  std::vector<overload> overloads;

  // For the quick call: the overload that each combination of types has led to, or -1.
  std::vector<std::pair<std::uint64_t, int>> choices;
  nb::ft_mutex choices_lock;
};

// The base of the Python class, which owns the compiled part.
struct ufunc_object {
  PyObject head;
  exported* compiled;
};

inline exported& compiled_part(nb::handle object) {
  return *reinterpret_cast<ufunc_object*>(object.ptr())->compiled;
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
