// Calls that look like mistakes and are none, and questions about calls, whose answers are no errors.
#include "given.hpp"

using ufunc::vectorize;

template <class Operand>
concept has_like = requires(Operand operand) { ufunc::zeros_like(operand); };
template <class Operand>
concept has_view = requires(Operand operand) { ufunc::view(operand); };
template <class Operand>
concept has_lazy = requires(Operand operand) { of_int.lazy(operand); };

static_assert(has_like<std::vector<int>> && !has_like<std::list<int>> && !has_like<int*>);
static_assert(has_view<std::vector<int>> && !has_view<std::list<int>>);
static_assert(has_lazy<std::vector<int>> && has_lazy<std::list<int>>);
static_assert(std::is_same_v<std::invoke_result_t<decltype(of_int), std::vector<short>>, ufunc::array<int>>);
static_assert(std::is_void_v<std::invoke_result_t<decltype(halve), std::vector<float>&>>);
static_assert(std::is_invocable_v<ufunc::function<int(int)>, std::vector<int>>);
static_assert(!std::is_convertible_v<int (*)(int), ufunc::function<int(int)>>);

void accepted(std::array<float, 3> triple, const ufunc::function<float(std::span<const float>)>& of_row) {
  vectorize([](int a, int b = 2) { return a + b; })(ints);
  vectorize([](const float* table, int i) { return table[i]; })(pointer, ints);
  vectorize([](const std::list<float>& all, int i) { return all.size() + i; })(linked, ints);
  vectorize([](auto table, auto i) { return table[i]; })(pointer, ints);
  vectorize([](ufunc::place where) { return where.is_cpu(); })(ufunc::cpu);
  vectorize([](std::array<double, 3> v) { return v; })(floats, ufunc::out(floats));
  vectorize([](std::array<float, 3>& v) { v[0] = 0; })(triple);
  vectorize([](std::span<float> row) { row[0] = 0; })(std::span(floats));
  vectorize([](int) { return "text"; })(ints, ufunc::out(std::vector<const char*>()));
  vectorize([](float& x, int n) { x += static_cast<float>(n); }).at(floats, {0}, 1);
  ufunc::add(pointer, ints);
  ufunc::add.reduce(std::vector<bool>(), ufunc::where(1));
  halve(triple[0]);
  of_row(floats);
  of_row(doubles);
  of_row(ufunc::iota(3));
  ufunc::function<void(float&)>()(std::vector{triple});
}
