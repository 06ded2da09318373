#include "models.hpp"

#include <stdexcept>
#include <string>

model::~model() = default;

namespace {

class line final : public model {
 public:
  explicit line(int slope) : slope_(slope) {}
  int value(int x) const override { return slope_ * x; }

 private:
  int slope_;
};

class parabola final : public model {
 public:
  int value(int x) const override { return x * x; }
};

}  // namespace

std::unique_ptr<model> make_model(int kind) {
  if (kind == 0) return std::make_unique<parabola>();
  return std::make_unique<line>(kind);
}

table::table(int count) {
  for (int k = 0; k < count; ++k) items_.push_back(3 * k);
}

const table& table::usual() {
  static const table only(64);
  return only;
}

int table::at(int index) const {
  if (static_cast<std::size_t>(index) >= items_.size())
    throw std::out_of_range("no item " + std::to_string(index));
  return items_[static_cast<std::size_t>(index)];
}

int shared_bias = 0;
const int primes[5] = {2, 3, 5, 7, 11};  // NOLINT(modernize-avoid-c-arrays)
int biased_prime(int index) { return primes[index % 5] + shared_bias; }
