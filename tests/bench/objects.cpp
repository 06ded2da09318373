// ufunc's side of the GPU workloads that read objects. Inputs and outputs are on the GPU, and the objects are
// on the host unless a workload's name says otherwise.
#include <ufunc/ufunc.hpp>

#include "object_workloads.hpp"
#include "timing.hpp"

namespace {

using ufunc::frozen;
using ufunc::gpu;
using ufunc::vectorize;

// Times `vectorized`, and checks its last results. The first batch is not timed, so a frozen function's
// objects are already on the GPU.
template <class Input, class Vectorized, class Plain>
void time_and_check(const std::string& workload, const std::vector<Input>& inputs,
                    const Vectorized& vectorized, const Plain& plain, int calls = 10) {
  if (!bench::is_wanted(workload)) return;
  const auto placed = ufunc::to(gpu, inputs);
  auto results = ufunc::zeros<decltype(plain(inputs[0]))>(placed.shape(), gpu);
  bench::report_median(
      workload, "ufunc", calls, [&] { vectorized(placed, ufunc::out(results)); }, ufunc::synchronize);
  if (const auto run = ufunc::last_run(); run.place != gpu || run.finished_on_cpu != 0) {
    std::fprintf(stderr, "%s did not run wholly on the GPU: %s\n", workload.c_str(), run.reason.c_str());
    std::exit(1);
  }
  bench::check_sample(workload, inputs, results.to_vector(), plain);
}

template <class Input, class Function>
void time_frozen(const std::string& workload, const std::vector<Input>& inputs, const Function& function) {
  time_and_check(workload, inputs, vectorize(function, frozen), function);
}

auto search_in(bench::curve given) {
  return [given] UFUNC(double x) { return bench::interpolate(given, x); };
}

void time_searches(const std::vector<double>& inputs) {
  const bench::curve_data few(bench::few_knots);
  const bench::curve_data many(bench::many_knots);
  time_frozen("search_1k", inputs, search_in(few.on_host()));
  time_frozen("search_4m", inputs, search_in(many.on_host()));
  const auto knots = ufunc::to(gpu, few.knots);
  const auto values = ufunc::to(gpu, few.values);
  time_and_check("search_1k_resident", inputs,
                 vectorize(search_in({knots.data(), values.data(), bench::few_knots})),
                 search_in(few.on_host()));
}

void time_linked_objects(const std::vector<double>& inputs) {
  const bench::rate_map rates = bench::make_rates();
  time_frozen("map_100k", inputs, [&rates] UFUNC(double x) { return bench::rate_from(rates, x); });
  const bench::obstacle_list obstacles = bench::make_obstacles();
  time_frozen("virtual_100", inputs,
              [&obstacles] UFUNC(double x) { return bench::nearest_obstacle(obstacles, x); });
}

void time_tables() {
  const auto read = [](const std::vector<float>& table) {
    return [&table] UFUNC(float x) { return bench::read_table(table, x); };
  };
  const auto inputs = bench::around_one(bench::object_elements, 1);
  const auto small = bench::around_one(bench::small_table, 8);
  const auto large = bench::around_one(bench::large_table, 8);
  time_and_check("table_1k", inputs, vectorize(read(small)), read(small));
  time_frozen("table_1k_frozen", inputs, read(small));
  time_frozen("table_4m", inputs, read(large));
  const auto centres = bench::points(bench::centre_count, 9);
  time_frozen("table_loop", bench::points(bench::loop_elements, 1),
              [&centres] UFUNC(bench::point3 from) { return bench::nearest_centre(centres, from); });
}

// Nothing is frozen here, so every call must fetch the host's data again.
void time_recopy() {
  if (!bench::is_wanted("recopy_256m")) return;
  const auto data = bench::around_one(bench::gathered_floats, 10);
  const auto gather = [source = data.data()] UFUNC(double x) { return bench::gather(source, x); };
  time_and_check("recopy_256m", bench::fractions(bench::gather_elements, 1), vectorize(gather), gather, 2);
  bench::print_result("recopy_256m", "bytes", static_cast<double>(data.size() * sizeof(float)));
}

}  // namespace

int main() {
  if (!ufunc::gpu_status().available) return 77;
  const auto inputs = bench::fractions(bench::object_elements, 1);
  time_searches(inputs);
  time_linked_objects(inputs);
  time_tables();
  time_recopy();
}
