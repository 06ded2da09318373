// Writes the random functions of control_flow.cpp. Usage: write_random_functions SEED COUNT FILE
#include <fstream>
#include <random>
#include <string>
#include <vector>

namespace {

class function_writer {
 public:
  explicit function_writer(unsigned seed) : bits_(seed) {}

  std::string function(int number) {
    has_array_ = draw(3) == 0;
    const std::string body = statements(3, false);
    return fill("check_random_function(" + std::to_string(number) +
                    ", [] UFUNC(u32 a, i32 b, float x) {\n"
                    "[[maybe_unused]] std::array<u32, 4> cells{a, 2, 3, 4};\n"
                    "u32 c = a >> 7;\nu64 w = u64(a) * a;\nfloat y = x * 0.25f;\ndouble d = b;\n",
                0) +
           body + "return " + result + ";\n});\n";
  }

 private:
  static constexpr const char* result =
      "w + a + c * 3u + u32(b) + cells[1] + std::bit_cast<u32>(tamed(x + y)) + std::bit_cast<u64>(tamed(d))";

  unsigned draw(std::size_t count) { return static_cast<unsigned>(bits_() % count); }
  std::string pick(const std::vector<std::string>& choices) { return choices[draw(choices.size())]; }

  // Replaces each $ and letter by an expression: Integer (u32), Wide, Float, Double, Condition or Number.
  // The plus keeps it from parsing as a type.
  std::string fill(const std::string& pattern, int depth) {  // NOLINT(misc-no-recursion)
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      text += pattern[at] == '$'
                  ? "(+" + fill(pattern_for(pattern[++at], depth <= 0 || draw(5) == 0), depth - 1) + ")"
                  : std::string(1, pattern[at]);
    }
    return text;
  }

  std::string pattern_for(char kind, bool is_leaf) {
    switch (kind) {
      case 'N': return std::to_string(1 + draw(draw(2) == 0 ? 9 : 100000)) + "u";
      case 'I':
        if (is_leaf)
          return pick({"a", "c", "u32(b)", "u32(w)", "a ^ $N", "table[c % 8]",
                       has_array_ ? "cells[a % 4]" : "c + $N"});
        return pick({"$I + $I",
                     "$I - $I",
                     "$I * $I",
                     "$I ^ $I",
                     "$I & $I",
                     "$I | $I",
                     "$I << ($I & 31)",
                     "$I >> ($I & 31)",
                     "u32(i32($I) >> ($I & 31))",
                     "$I / ($I | 1)",
                     "$I % $N",
                     "u32(quotient(i32($I), i32(i16($I))))",
                     "u32(u8($I))",
                     "u32(i16($I))",
                     "$C ? $I : $I",
                     "u32(i32(tamed($F)))",
                     "u32($W >> 21)",
                     "std::rotl($I, int($I & 63))",
                     "u32(std::popcount($I))",
                     "u32(std::countl_zero($I))",
                     "std::min<u32>($I, $I)",
                     "u32(std::max(i32($I), i32($I)))"});
      case 'W':
        if (is_leaf) return pick({"w", "u64(a)", "u64(i64(b))"});
        return pick({"$W + $W", "$W * $W", "$W ^ $W", "$W >> ($I & 63)", "u64($I) << 29", "$W / $N",
                     "u64(i64(tamed($D)))"});
      case 'F':
        if (is_leaf) return pick({"x", "y", "float(b)", "x + float($N)"});
        return pick({"$F + $F", "$F - $F", "$F * $F", "$F * $F + $F", "$F / $F", "std::sqrt(std::abs($F))",
                     "std::floor($F)", "-$F", "float($I)", "float(i32($I))", "float(tamed($D))",
                     "$C ? $F : $F", "std::min<float>($F, $F)"});
      case 'D':
        if (is_leaf) return pick({"d", "double(x)"});
        return pick({"$D + $D", "$D * $D", "$D / $D", "double($F)", "double($W)", "double(i64($W))",
                     "std::trunc($D)"});
      default:
        if (is_leaf) return pick({"b < 7", "x > y", "a % 3 == 0", "(c & 4) != 0"});
        return pick({"$I < $I", "i32($I) <= i32($I)", "$I % 4 == 1", "$F < $F", "!($F >= $F)", "$D != $D",
                     "$C && $C", "$C || $C"});
    }
  }

  std::string statements(int depth, bool in_loop) {  // NOLINT(misc-no-recursion)
    std::string text;
    for (unsigned count = 2 + draw(3); count > 0; --count) {
      const unsigned kind = draw(depth > 0 ? 10 : 6);
      if (kind < 5) {
        text += fill(pick({"a = $I;", "c += $I;", "b = i32($I);", "w ^= $W;", "x = $F;", "y += $F;",
                           "d = $D;", has_array_ ? "cells[$I % 4] = $I;" : "c ^= $I;"}),
                     2);
      } else if (kind == 5) {
        text +=
            fill("if ($C && $C) ", 1) + (in_loop && draw(3) != 0 ? pick({"break;", "continue;"})
                                                                 : std::string("return 1 + ") + result + ";");
      } else if (kind < 8) {
        text += fill("if ($C) {\n", 2) + statements(depth - 1, in_loop);
        text += kind == 6 ? "}" : "} else {\n" + statements(depth - 1, in_loop) + "}";
      } else {
        text += fill(draw(3) == 0 ? "for (u32 i = 0, n = 40; i < n; ++i) {\nc += i;\n"
                                  : "for (u32 i = 0, n = $I % 7; i < n; ++i) {\nc += i;\n",
                     1);
        text += statements(depth - 2, true) + "}";
      }
      text += "\n";
    }
    return text;
  }

  std::mt19937 bits_;
  bool has_array_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  function_writer writer(static_cast<unsigned>(std::stoul(argv[1])));
  std::ofstream file(argv[3]);
  file << "// NOLINTBEGIN\n";
  for (int number = 0; number < std::stoi(argv[2]); ++number) file << writer.function(number);
  file << "// NOLINTEND\n";
  return file.flush() ? 0 : 1;
}
