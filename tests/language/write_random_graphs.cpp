// Writes the types, functions and test cases of graphs.cpp. Usage: write_random_graphs SEED COUNT OUTPUT
//
// Each function gets a namespace. It holds a struct `root`, whose members are random nests of the nodes in
// graphs/, and a lambda that reaches those members by one kind of capture and visits them.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <vector>

namespace {

// In a pattern, $O stands for a node that this one owns, $S for a node that its copies share, and $N for a
// type of number. A $ and a digit stand for a style below that digit. $R is a new struct of random members.
struct node_kind {
  std::string pattern;
  bool can_be_copied = true;
};

const std::vector<node_kind> leaves{
    {"number<$N>"}, {"packed_fields"}, {"table<$N, 0>"}, {"table<$N, $3>"},  {"flags"},
    {"number_set"}, {"text<$3>"},      {"text_view"},    {"global_pointer"}, {"local_or_host<$3>"}};

const std::vector<node_kind> branches{
    {"$R"},
    {"sequence<std::array<$O, 3>, $4>"},
    {"sequence<std::vector<$O>, $4>"},
    {"sequence<std::deque<$O>, $4>"},
    {"sequence<std::list<$O>, $3>"},
    {"sequence<std::forward_list<$O>, $2>"},
    {"bookmark<std::vector<$O>>", false},
    {"bookmark<std::deque<$O>>", false},
    {"bookmark<std::list<$O>>", false},
    {"keyed<std::map<u32, $O>, $3>"},
    {"keyed<std::multimap<u32, $O>, $3>"},
    {"keyed<std::unordered_map<u32, $O>, $2>"},
    {"named<std::map<std::string, $O>>"},
    {"named<std::unordered_map<std::string, $O>>"},
    {"maybe<$O>"},
    {"either<$O, $O, $2>"},
    {"both<$O, $O>"},
    {"raw_pointers<$S>"},
    {"reference<$S>"},
    {"range<$S, 0>"},
    {"range<$S, 1>"},
    {"range<$S, 2>"},
    {"self_pointer<$O>", false},
    {"tagged<$S, $3>"},
    {"cycles<$S>"},
    {"in_union<$S>"},
    {"unique_tree<$O, $2>", false},
    {"shared<$S>"},
    {"function_pointer<$O>"},
    {"erased_function<$S>"},
    {"member_pointers<$O, 0>"},
    {"member_pointers<$O, 1>"},
    {"virtual_calls<$O, $O>", false},
    {"diamond<$S, 0>"},
    {"diamond<$S, 1>"},
    {"diamond<$S, 2>"},
    {"crtp<$O>"},
};

// How a lambda reaches the root. Without a `list`, each member is captured alone, by value or by reference.
struct capture_kind {
  std::string name;
  std::string list;
  std::string member_prefix;
  bool copies = false;
  bool is_in_method = false;
  // A root that the lambda finds by name needs a definition, and an expression for the test to fill it by.
  std::string definition{};
  std::string root{};
};

const std::vector<capture_kind> captures{
    {"by reference", "[&graph]", "graph."},
    {"by value", "[graph]", "graph.", true},
    {"by pointer", "[pointer = &graph]", "pointer->"},
    {"member by member", "", ""},
    {"through this", "[this]", "", false, true},
    {"through a copy of *this", "[*this]", "", true, true},
    {"as a global", "[]", "global.", false, false, "root global;\n", "global"},
    {"as a static", "[]", "instance().", false, false,
     "root& instance() {\n  static root only;\n  return only;\n}\n", "instance()"},
};

struct use_kind {
  std::string name;
  std::string result = "way.hash()";
};

const std::vector<use_kind> uses{{"map"},
                                 {"map_to_struct", "hash_and_address{way.hash(), way.last_address()}"},
                                 {"map_to_pair", "std::pair(way.hash(), way.last_address())"},
                                 {"in_place"},
                                 {"update"},
                                 {"reduce"},
                                 {"accumulate"},
                                 {"segments"},
                                 {"at_values"},
                                 {"at_function"}};

// It deals every card before it repeats one, so that even a few functions have nearly every kind.
template <class Card>
class deck {
 public:
  explicit deck(const std::vector<Card>& cards) : cards_(cards) {}

  template <class Fits>
  Card deal(std::mt19937& bits, const Fits& fits) {
    if (std::ranges::none_of(left_, fits)) left_.insert(left_.end(), cards_.begin(), cards_.end());
    for (;;) {
      const auto drawn = left_.begin() + static_cast<std::ptrdiff_t>(bits() % left_.size());
      if (!fits(*drawn)) continue;
      Card card = *drawn;
      left_.erase(drawn);
      return card;
    }
  }
  Card deal(std::mt19937& bits) {
    return deal(bits, [](const Card& /*card*/) { return true; });
  }

 private:
  const std::vector<Card>& cards_;
  std::vector<Card> left_;
};

// No expression here draws twice, because compilers differ in the order in which they evaluate operands.
class graph_writer {
 public:
  explicit graph_writer(unsigned seed) : seed_(seed), bits_(seed) {}

  std::string function(unsigned number) {
    structs_.clear();
    struct_count_ = 0;
    const capture_kind capture = captures_.deal(bits_);
    const use_kind use = uses_.deal(bits_);
    const bool is_frozen = draw(4) == 0;

    // Shallow graphs matter too: theirs are the loads that the tool can prove, and so does not translate.
    const bool is_shallow = draw(6) == 0;
    std::vector<std::string> types;
    std::vector<std::string> visits;
    std::string own_list;
    for (unsigned count = 1 + draw(3), k = 0; k < count; ++k) {
      const bool is_copied = capture.list.empty() ? draw(2) == 0 : capture.copies;
      types.push_back(node(is_shallow ? draw(2) : 1 + draw(count == 1 ? 4 : 3), is_copied));
      const std::string path = capture.member_prefix + member(k);
      visits.push_back(is_copied ? "way.enter_copy(" + path + ");" : path + ".visit(way);");
      own_list +=
          std::string(k == 0 ? "" : ", ") + (is_copied ? "" : "&") + member(k) + " = graph." + member(k);
    }
    const std::string body = statements(visits);
    const std::string lambda = (capture.list.empty() ? "[" + own_list + "]" : capture.list) +
                               " UFUNC(u64 key) {\n    walk way(key);\n" + body + "    return " + use.result +
                               ";\n  }";

    const std::string space = "function_" + std::to_string(number);
    std::string text = "\nnamespace " + space + " {\n" + structs_ + "struct root {\n" + members(types);
    if (capture.is_in_method) text += "  auto function() const { return " + lambda + "; }\n";
    text += "};\n" + capture.definition;
    text += "const auto make_function = []([[maybe_unused]] const root& graph) {\n  return " +
            (capture.is_in_method ? "graph.function()" : lambda) + ";\n};\n";
    text += "TEST_EVERYWHERE(\"random function " + std::to_string(number) + ": " + use.name + " " +
            capture.name + (is_frozen ? " and frozen" : "") + "\") {\n";
    std::string root = capture.root;
    if (root.empty()) {
      const bool is_on_heap = draw(2) == 0;
      text += is_on_heap ? "  const auto graph = std::make_unique<root>();\n" : "  root graph;\n";
      root = is_on_heap ? "*graph" : "graph";
    }
    return text + "  check_graphs<use::" + use.name + ", promise::" + (is_frozen ? "frozen" : "none") +
           ">(here, " + std::to_string(std::uint64_t{seed_} << 16 | number) + ", " + root +
           ", make_function);\n}\n}  // namespace " + space + "\n";
  }

 private:
  unsigned draw(std::size_t count) { return static_cast<unsigned>(bits_() % count); }
  static std::string member(std::size_t index) { return "m" + std::to_string(index); }

  // Returns a type with at most `depth` levels of nodes above its leaves.
  std::string node(unsigned depth, bool is_copied) {
    const auto fits = [&](const node_kind& kind) { return kind.can_be_copied || !is_copied; };
    const std::string pattern = (depth == 0 ? leaves_ : branches_).deal(bits_, fits).pattern;
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      if (pattern[at] != '$') {
        text += pattern[at];
        continue;
      }
      switch (const char kind = pattern[++at]) {
        case 'O':
        case 'S':
          text += node(depth - 1, is_copied && kind == 'O');
          // A second child is shallower, which bounds the size of a kernel.
          depth = 1 + draw(depth);
          break;
        case 'R': text += new_struct(depth - 1, is_copied); break;
        case 'N': text += numbers_[draw(numbers_.size())]; break;
        default: text += std::to_string(draw(static_cast<std::size_t>(kind - '0')));
      }
    }
    return text;
  }

  std::string new_struct(unsigned depth, bool is_copied) {
    std::vector<std::string> types;
    std::vector<std::string> visits;
    for (unsigned count = 2 + draw(3), k = 0; k < count; ++k) {
      types.push_back(node(k == 1 ? depth : 0, is_copied));
      visits.push_back(member(k) + ".visit(way);");
    }
    std::string name = "record_" + std::to_string(struct_count_++);
    structs_ += "struct " + name + " {\n" + members(types) + "  void visit(walk& way) const {\n" +
                statements(visits) + "  }\n};\n";
    return name;
  }

  static std::string members(const std::vector<std::string>& types) {
    std::string declarations;
    std::string growth;
    for (std::size_t k = 0; k < types.size(); ++k) {
      declarations += "  " + types[k] + " " + member(k) + ";\n";
      growth += " " + member(k) + ".grow(from);";
    }
    return declarations + "  void grow(builder& from) {" + growth + " }\n";
  }

  // Puts the visits under branches and loops, so that neighbouring elements read different things.
  std::string statements(const std::vector<std::string>& visits) {
    std::string text;
    for (std::size_t k = 0; k < visits.size(); ++k) {
      const unsigned kind = draw(6);
      text += "    ";
      if (kind == 0 && k + 1 < visits.size()) {
        text += "if (way.coin()) { " + visits[k++] + " } else ";
      } else if (kind == 1) {
        text += "if (way.pick(8) != 0) ";
      } else if (kind == 2) {
        text += "for (std::size_t left = way.pick(4); left > 0; --left) ";
      }
      text += visits[k] + "\n";
    }
    return text;
  }

  const std::vector<std::string> numbers_{"u8", "i16", "u32", "i64", "float", "double"};
  unsigned seed_;
  std::mt19937 bits_;
  deck<node_kind> leaves_{leaves};
  deck<node_kind> branches_{branches};
  deck<capture_kind> captures_{captures};
  deck<use_kind> uses_{uses};
  // These are the structs that the present function's root needs before it.
  std::string structs_;
  int struct_count_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return std::fputs("usage: write_random_graphs SEED COUNT OUTPUT\n", stderr), 2;
  graph_writer writer(static_cast<unsigned>(std::stoul(argv[1])));
  std::ofstream file(argv[3]);
  file << "// NOLINTBEGIN\n";
  for (unsigned number = 0; number < std::stoul(argv[2]); ++number) file << writer.function(number);
  file << "// NOLINTEND\n";
  return file.flush() ? 0 : 1;
}
