// Functions that use the standard library, against plain loops. Each standard library has its own code for
// these. With the argument "gpu", every element must be computed on a GPU.
#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>
#include <unordered_map>

namespace {

int failures = 0;
ufunc::place place = ufunc::cpu;

void expect(bool holds, const char* what) {
  if (!holds) std::printf("FAILED: %s; %s\n", what, ufunc::last_run().reason.c_str());
  failures += !holds;
}

void expect_place(const char* what) {
  const ufunc::run_report run = ufunc::last_run();
  expect(run.place.is_gpu() == place.is_gpu() && run.finished_on_cpu == 0, what);
}

template <class Function>
void compare(const char* what, const Function& function) {
  std::vector<int> inputs(1000);
  std::iota(inputs.begin(), inputs.end(), 0);
  const auto results = ufunc::vectorize(function)(inputs, ufunc::on(place)).to_vector();
  expect_place(what);
  expect(std::ranges::equal(results, inputs, {}, {}, function), what);
}

struct shape {
  virtual ~shape() = default;
  virtual int area(int side) const = 0;
};
struct square : shape {
  int area(int side) const override { return side * side; }
};

void read_containers() {
  const std::vector<int> table{3, 1, 4, 1, 5, 9, 2, 6};
  const std::map<int, int> tree{{0, 7}, {100, 8}, {500, 9}, {999, 10}};
  const std::unordered_map<std::string, int> names{{"one", 1},
                                                   {"a name that is too long to be kept inline", 2}};
  const std::string text = "a name that is too long to be kept inline";
  const std::shared_ptr<const shape> figure = std::make_shared<square>();
  compare("reading containers", [&] UFUNC(int i) {
    int total = table[static_cast<std::size_t>(i) % table.size()] + tree.lower_bound(i)->second;
    for (const int item : table) total += item * (i % 3);
    total += names.find(text)->second + text[static_cast<std::size_t>(i) % text.size()];
    const std::shared_ptr<const shape> copy = figure;
#ifdef __cpp_rtti
    total += dynamic_cast<const square*>(copy.get()) != nullptr;
#endif
    return total + copy->area(i);
  });
}

void make_containers() {
  compare("making containers", [] UFUNC(int i) {
    std::vector<float> values;
    std::unordered_map<int, int> counts;
    for (int k = 0; k < 20; ++k) {
      values.push_back(static_cast<float>((i + 7) * k % 31));
      ++counts[(i * k) % 53];
    }
    std::sort(values.begin(), values.end());
    std::string text = "0123456789";
    text.reserve(40);
    const auto digit = [i](int unit) { return static_cast<std::size_t>(i / unit % 5); };
    text.replace(digit(1), digit(5), text.data() + digit(25), digit(125));
    unsigned order = 0;
    for (const char letter : text) order = order * 31 + static_cast<unsigned>(letter);
    for (const auto& [key, count] : counts) order = order * 31 + static_cast<unsigned>(key + count);
    return order + static_cast<unsigned>(values[10] + std::sqrt(values[19] * values[19]));
  });
}

// Strings, vectors and exceptions all cross between this file and the runtime.
void cross_the_seam() {
  const auto ones = ufunc::to(place, std::vector<int>(1 << 20, 1));
  expect(ufunc::add.reduce(ones) == 1 << 20, "a sum");
  expect_place("a sum");
  expect(ufunc::gpu_status().reason.size() > 10, "the status");
  expect(ufunc::doctor().find("result: calls") != std::string::npos, "the report");
  try {
    ufunc::add.reduce(ones, ufunc::axis(3));
    expect(false, "an error");
  } catch (const ufunc::shape_error& error) {
    expect(std::string(error.what()).find("no axis 3") != std::string::npos, "an error's text");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string(argv[1]) == "gpu") place = ufunc::gpu;
  read_containers();
  make_containers();
  cross_the_seam();
  if (failures == 0) std::printf("right on the %s\n", place.is_gpu() ? "GPU" : "CPU");
  return failures;
}
