// A small library in C++, built as a shared one that hides what it does not mark.
#pragma once

#include <memory>
#include <vector>

#pragma GCC visibility push(default)

class model {
 public:
  virtual ~model();
  virtual int value(int x) const = 0;
};

// Only the library knows these classes.
std::unique_ptr<model> make_model(int kind);

class table {
 public:
  explicit table(int count);
  static const table& usual();
  // Throws std::out_of_range.
  int at(int index) const;

 private:
  std::vector<int> items_;
};

extern int shared_bias;
extern const int primes[5];  // NOLINT(modernize-avoid-c-arrays)
int biased_prime(int index);

#pragma GCC visibility pop
