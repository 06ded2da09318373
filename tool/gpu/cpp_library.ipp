// The parts of libstdc++'s shared library that reading its containers needs. This text follows c_library.ipp.
// The layouts are those of the Itanium C++ ABI and of libstdc++'s headers.

namespace {

struct tree_node {
  int is_black;
  const tree_node* parent;  // the root's is the header, and the header's the root
  const tree_node* children[2];
};

// The next node towards `side`: 0 for smaller keys, and 1 for larger.
const tree_node* neighbour(const tree_node* node, int side) {
  if (const tree_node* below = node->children[side]) {
    while (below->children[1 - side] != nullptr) below = below->children[1 - side];
    return below;
  }
  for (;; node = node->parent) {
    const tree_node* above = node->parent;
    const bool is_root = node->is_black != 0 && above->parent == node;
    if (is_root || above->children[side] != node) return above;
  }
}

// The header stands for the end, and its second child is the last node.
const tree_node* previous(const tree_node* node) {
  const bool is_header = node->is_black == 0 && node->parent->parent == node;
  return is_header ? node->children[1] : neighbour(node, 0);
}

struct class_info {
  const char* const* table;
  const char* name;
};

struct single_base_info : class_info {
  const class_info* base;
};

struct many_bases_info : class_info {
  unsigned flags;
  unsigned count;
  struct {
    const class_info* base;
    long place;  // bit 0: it is virtual; bit 1: it is public; from bit 8: its offset, or where the table has
                 // that
  } bases[1];
};

}  // namespace

extern const char* const single_base_table[] asm("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern const char* const many_bases_table[] asm("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

namespace {

// Each shared library may have its own copy of a class's description. A name with a star is local to its
// file.
bool is_same_class(const class_info* a, const class_info* b) {
  return a == b || (a->name[0] != '*' && strcmp(a->name, b->name) == 0);
}

// A subobject, as one path from the whole object reaches it.
struct subobject {
  const class_info* type;
  const char* address;
  const char* inside_wanted;  // the subobject of the wanted class that the path has passed, if any
  bool is_public;
  bool is_public_in_wanted;
};

// Subobjects that several paths reach count once.
struct candidates {
  const char* address = nullptr;
  bool is_public = false;
  bool is_ambiguous = false;

  void add(const char* found, bool is_public_path) {
    is_ambiguous |= address != nullptr && address != found;
    address = found;
    is_public |= is_public_path;
  }
  const char* result() const { return is_public && !is_ambiguous ? address : nullptr; }
};

// Takes the path's `branch`th way down from a subobject. Returns false if it has no such base.
bool descend(subobject& at, unsigned branch) {
  constexpr int address_point = 2;
  if (at.type->table == single_base_table + address_point && branch == 0) {
    at.type = static_cast<const single_base_info*>(at.type)->base;
    return true;
  }
  const auto* many = static_cast<const many_bases_info*>(at.type);
  if (at.type->table != many_bases_table + address_point || branch >= many->count) return false;
  const auto& next = (&many->bases[0])[branch];
  const long offset = next.place >> 8;
  const char* const table =
      (next.place & 1) != 0 ? *reinterpret_cast<const char* const*>(at.address) : nullptr;
  at.address += table != nullptr ? *reinterpret_cast<const long*>(table + offset) : offset;
  at.type = next.base;
  at.is_public &= (next.place & 2) != 0;
  at.is_public_in_wanted &= (next.place & 2) != 0;
  return true;
}

}  // namespace

extern "C" {

const tree_node* _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base(const tree_node* node) {
  return neighbour(node, 1);
}
const tree_node* _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base(const tree_node* node) {
  return neighbour(node, 1);
}
const tree_node* _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base(const tree_node* node) {
  return previous(node);
}
const tree_node* _ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base(const tree_node* node) {
  return previous(node);
}

// It must give the host's hashes, which are those of Austin Appleby's MurmurHash64A.
size _ZSt11_Hash_bytesPKvmm(const unsigned char* bytes, size count, size seed) {
  constexpr size factor = 0xc6a4a7935bd1e995;
  const auto folded = [](size value) { return value ^ value >> 47; };
  size hash = seed ^ count * factor;
  for (size at = 0; at < count; at += 8) {
    size word = 0;
    for (size k = 0; k < 8 && at + k < count; ++k) word |= size{bytes[at + k]} << 8 * k;
    hash = (hash ^ (at + 8 <= count ? folded(word * factor) * factor : word)) * factor;
  }
  return folded(folded(hash) * factor);
}

// It visits every path from the whole object to a base. A GPU's threads have little stack, so it keeps only
// the branches that the path takes, and follows each path from the top again.
const void* __dynamic_cast(const char* given, const class_info* from, const class_info* wanted,
                           long /*hint*/) {
  const auto* table = *reinterpret_cast<const long* const*>(given);
  const subobject whole{reinterpret_cast<const class_info* const*>(table)[-1], given + table[-2], nullptr,
                        true, false};
  candidates derived;
  candidates any;
  bool is_public_base = false;
  constexpr int deepest = 128;
  unsigned char branches[deepest];
  for (int depth = 0, known = 0; depth >= 0;) {
    subobject at = whole;
    for (depth = 0;; ++depth) {
      if (is_same_class(at.type, wanted)) {
        any.add(at.inside_wanted = at.address, at.is_public);
        at.is_public_in_wanted = true;
      }
      if (at.address == given && is_same_class(at.type, from)) {
        is_public_base |= at.is_public;
        if (at.inside_wanted != nullptr) derived.add(at.inside_wanted, at.is_public_in_wanted);
      }
      if (depth >= known) branches[depth] = 0;
      if (depth + 1 == deepest || !descend(at, branches[depth])) break;
    }
    // This class has no further base, so its parent goes on with its next.
    known = depth--;
    if (depth >= 0) ++branches[depth];
  }
  if (derived.result() != nullptr) return derived.result();
  return is_public_base ? any.result() : nullptr;
}
}
