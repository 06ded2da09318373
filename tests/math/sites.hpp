// Calls the table's functions on whole arrays. All the programs share these call sites, which are slow to
// build.
#pragma once

#include "arguments.hpp"

#include <ufunc/place.hpp>

namespace ufunc::test {

// `results` must be as long as the arguments.
template <class T>
void evaluate(function_id id, const arguments<T>& given, std::vector<T>& results, place where);

template <class T>
std::vector<T> results_of(function_id id, const arguments<T>& given, place where) {
  std::vector<T> results(given.size());
  evaluate(id, given, results, where);
  return results;
}

}  // namespace ufunc::test
