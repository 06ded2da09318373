// Expressions beside the lambdas that say the same, and `take`. UFUNC_TARGET chooses the GPU or the CPU.
// expressions_peer.cu and expressions_peers.py repeat the workloads of `take`.
#include <ufunc/math.hpp>

#include "filled.hpp"
#include "take_workloads.hpp"
#include "timing.hpp"

namespace {

using bench::filled;
using bench::items;
using ufunc::out;
using ufunc::vectorize;
using floats = ufunc::array<float>;

template <class Call>
void report(const std::string& workload, const char* peer, const floats& result, const Call& call) {
  bench::report_applied(workload, peer, call, ufunc::synchronize,
                        [&] { return result.reshape({-1}).slice(0, -bench::checked_items).to_vector(); });
}

template <class Call>
void report_value(const std::string& workload, const char* peer, const Call& call) {
  bench::report_applied(workload, peer, call, ufunc::synchronize, [&] { return std::array{call()}; });
}

// Serves both arrays and numbers.
template <int Degree>
auto horner(const auto& x) {
  if constexpr (Degree == 1) {
    return 0.25F * x + 1.0F;
  } else {
    return horner<Degree - 1>(x) * x + 1.0F / Degree;
  }
}

template <int Steps>
auto alternate(const auto& x, const auto& y) {
  if constexpr (Steps == 1) {
    return x * y;
  } else {
    return alternate<Steps - 1>(x, y) * x + y;
  }
}

void time_expressions(const floats& x, const floats& y, floats& z) {
  const auto compare = [&](const char* workload, const auto& expression, const auto& lambda,
                           const auto&... operands) {
    report(workload, "ufunc", z, [&] { ufunc::copy(expression, out(z)); });
    report(workload, "lambda", z, [&] { vectorize(lambda)(operands..., out(z)); });
  };
  compare("axpy", 2.0 * x + y, [] UFUNC(float a, float b) { return 2 * a + b; }, x, y);
  compare("square", x * x, [] UFUNC(float a) { return a * a; }, x);
  compare(
      "length", ufunc::sqrt(x * x + y * y), [] UFUNC(float a, float b) { return std::sqrt(a * a + b * b); },
      x, y);
  compare(
      "select", ufunc::select(x > y, x, 0.5 * y), [] UFUNC(float a, float b) { return a > b ? a : b / 2; }, x,
      y);
  compare(
      "wave", ufunc::exp(-x) * ufunc::sin(y),
      [] UFUNC(float a, float b) { return std::exp(-a) * std::sin(b); }, x, y);
  compare("horner_8", horner<8>(x), [] UFUNC(float a) { return horner<8>(a); }, x);
  compare(
      "mentions_40", alternate<20>(x, y), [] UFUNC(float a, float b) { return alternate<20>(a, b); }, x, y);

  const auto energy = vectorize([] UFUNC(float m, float v) { return 0.5F * m * v * v; });
  report_value("energy", "ufunc", [&] { return ufunc::add.reduce(0.5 * x * y * y); });
  report_value("energy", "lambda", [&] { return ufunc::add.reduce(energy.lazy(x, y)); });
  const auto is_inside = vectorize([] UFUNC(float a, float b) { return a > 0.75F && b < 1; });
  report_value("count", "ufunc", [&] { return ufunc::count_nonzero(x > 0.75 && y < 1); });
  report_value("count", "lambda", [&] { return ufunc::add.reduce(is_inside.lazy(x, y)); });
}

// The source has `items` floats, in rows of `width`, and the result about as many.
void time_take(const floats& x, std::int64_t width, bool is_sorted) {
  const std::int64_t rows = items / width;
  auto indices = ufunc::empty<int>({rows}, ufunc::automatic);
  vectorize<bench::taken_row>()(ufunc::iota(rows), rows, is_sorted, out(indices));
  const ufunc::shape extents = width == 1 ? ufunc::shape{rows} : ufunc::shape{rows, width};
  const auto source = x.slice(0, 0, rows * width).reshape(extents);
  const std::string workload = "take_" + std::to_string(width) + (is_sorted ? "_sorted" : "_random");
  floats result;
  report(workload, "ufunc", result, [&] {
    result = {};
    result = ufunc::take(source, indices);
  });
  result = ufunc::empty_like(source);
  report(workload + "_out", "ufunc", result, [&] { ufunc::take(source, indices, out(result)); });
}

}  // namespace

int main() {
  const floats x = filled(1);
  const floats y = filled(2);
  floats z = filled(3);
  time_expressions(x, y, z);
  for (const std::int64_t width : bench::taken_widths) {
    for (const bool is_sorted : {false, true}) time_take(x, width, is_sorted);
  }
}
