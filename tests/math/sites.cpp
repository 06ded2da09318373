// See sites.hpp.
#include "sites.hpp"

#include <ufunc/ufunc.hpp>

namespace ufunc::test {
namespace {

template <site Site, std::size_t Row = 0, class T>
T formula_among(function_id id, T x, T y, T z) {
  if constexpr (Row == math_functions.size()) {
    return 0;
  } else {
    constexpr function_id candidate = math_functions[Row].id;
    if constexpr (math_functions[Row].called_at == Site) {
      if (id == candidate) return formula<candidate>(x, y, z);
    }
    return formula_among<Site, Row + 1>(id, x, y, z);
  }
}

template <site Site, class T>
void call_shared(function_id id, const arguments<T>& given, std::vector<T>& results, place where) {
  const auto chosen = [id] UFUNC(T x, T y, T z) { return formula_among<Site>(id, x, y, z); };
  vectorize(chosen, reproducible)(given.x, given.y, given.z, out(results), on(where));
}

template <function_id Id, class T>
void call(const arguments<T>& given, std::vector<T>& results, place where) {
  if constexpr (row_of(Id).called_at != site::own) {
    call_shared<row_of(Id).called_at>(Id, given, results, where);
  } else if constexpr (row_of(Id).takes == operands::one) {
    const auto of_one = [] UFUNC(T x) { return formula<Id, T>(x, 0, 0); };
    vectorize(of_one, reproducible)(given.x, out(results), on(where));
  } else {
    const auto of_two = [] UFUNC(T x, T y) { return formula<Id, T>(x, y, 0); };
    vectorize(of_two, reproducible)(given.x, given.y, out(results), on(where));
  }
}

}  // namespace

template <class T>
void evaluate(function_id id, const arguments<T>& given, std::vector<T>& results, place where) {
  static constexpr auto calls = for_each_function([]<function_id Id>() { return &call<Id, T>; });
  calls[static_cast<std::size_t>(id)](given, results, where);
}

template void evaluate(function_id, const arguments<float>&, std::vector<float>&, place);
template void evaluate(function_id, const arguments<double>&, std::vector<double>&, place);

}  // namespace ufunc::test
