// The parts of libstdc++'s shared library that changing a container needs. This text follows cpp_library.ipp.
// Only an element's own containers are changed, and it frees them before it ends.

namespace {

// The header's parent is the root, and its children are the first and the last node.
struct changing_node {
  int is_black;
  changing_node* parent;
  changing_node* children[2];
};

int side_of(const changing_node* node) { return node->parent->children[1] == node; }
bool is_red(const changing_node* node) { return node != nullptr && node->is_black == 0; }

void put_in_place_of(changing_node* old, changing_node* fresh, changing_node& header) {
  (header.parent == old ? header.parent : old->parent->children[side_of(old)]) = fresh;
  if (fresh != nullptr) fresh->parent = old->parent;
}

void adopt(changing_node* parent, int side, changing_node* child) {
  parent->children[side] = child;
  if (child != nullptr) child->parent = parent;
}

// The node takes its parent's place.
void rotate_up(changing_node* node, changing_node& header) {
  changing_node* const above = node->parent;
  const int side = side_of(node);
  put_in_place_of(above, node, header);
  adopt(above, side, node->children[1 - side]);
  adopt(node, 1 - side, above);
}

changing_node* furthest(changing_node* node, int side) {
  while (node->children[side] != nullptr) node = node->children[side];
  return node;
}

// The paths through this side of `above` have one black node too few.
void restore_black_count(changing_node* above, int side, changing_node& header) {
  for (;;) {
    changing_node* sibling = above->children[1 - side];
    if (is_red(sibling)) {
      rotate_up(sibling, header);
      sibling->is_black = 1;
      above->is_black = 0;
      sibling = above->children[1 - side];
    }
    if (is_red(sibling->children[0]) || is_red(sibling->children[1])) {
      if (!is_red(sibling->children[1 - side])) rotate_up(sibling = sibling->children[side], header);
      rotate_up(sibling, header);
      sibling->is_black = above->is_black;
      above->is_black = sibling->children[1 - side]->is_black = 1;
      return;
    }
    sibling->is_black = 0;
    if (is_red(above) || above == header.parent) break;
    side = side_of(above);
    above = above->parent;
  }
  above->is_black = 1;
}

struct list_node {
  list_node* next;
  list_node* previous;
};

void join(list_node* first, list_node* second) {
  first->next = second;
  second->previous = first;
}

struct rehash_policy {
  float most_load;
  size next_resize;
};

struct rehash_answer {
  bool is_needed;
  size buckets;
};

}  // namespace

extern const size bucket_counts[] asm("_ZNSt8__detail12__prime_listE");

extern "C" {

void _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_(bool is_left, changing_node* node,
                                                                       changing_node* above,
                                                                       changing_node& header) {
  const int end = is_left ? 0 : 1;
  *node = {0, above, {nullptr, nullptr}};
  if (above == &header) {
    header.parent = header.children[0] = header.children[1] = node;
  } else {
    above->children[end] = node;
    if (header.children[end] == above) header.children[end] = node;
  }
  while (node != header.parent && is_red(node->parent)) {
    changing_node* middle = node->parent;
    changing_node* const top = middle->parent;
    changing_node* const uncle = top->children[1 - side_of(middle)];
    top->is_black = 0;
    if (is_red(uncle)) {
      middle->is_black = uncle->is_black = 1;
      node = top;
      continue;
    }
    if (side_of(node) != side_of(middle)) rotate_up(middle = node, header);
    rotate_up(middle, header);
    middle->is_black = 1;
    break;
  }
  header.parent->is_black = 1;
}

changing_node* _ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_(changing_node* node,
                                                                            changing_node& header) {
  // A node with two children hands its place to the next one, which has no first child.
  const bool has_both = node->children[0] != nullptr && node->children[1] != nullptr;
  changing_node* const removed = has_both ? furthest(node->children[1], 0) : node;
  changing_node* const child = removed->children[removed->children[0] == nullptr];
  changing_node* above = removed->parent;
  const int side = side_of(removed);
  const bool was_black = removed->is_black != 0;
  put_in_place_of(removed, child, header);
  if (has_both) {
    put_in_place_of(node, removed, header);
    for (int next = 0; next < 2; ++next) adopt(removed, next, node->children[next]);
    removed->is_black = node->is_black;
    if (above == node) above = removed;
  }
  if (child != nullptr) child->is_black = 1;
  if (was_black && child == nullptr && above != &header) restore_black_count(above, side, header);
  for (int end = 0; end < 2; ++end)
    header.children[end] = header.parent != nullptr ? furthest(header.parent, end) : &header;
  return node;
}

void _ZNSt8__detail15_List_node_base7_M_hookEPS0_(list_node* node, list_node* before) {
  join(before->previous, node);
  join(node, before);
}

void _ZNSt8__detail15_List_node_base9_M_unhookEv(list_node* node) { join(node->previous, node->next); }

void _ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_(list_node* before, list_node* first,
                                                          list_node* end) {
  if (before == end) return;
  list_node* const last = end->previous;
  join(first->previous, end);
  join(before->previous, first);
  join(last, before);
}

// The order in which a hash table is walked depends on its buckets, so these two give libstdc++'s answers.
size _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm(rehash_policy* policy, size least) {
  if (least == 0) return 1;
  const size* count = bucket_counts;
  while (*count < least) ++count;
  policy->next_resize =
      static_cast<size>(static_cast<double>(*count) * static_cast<double>(policy->most_load));
  return *count;
}

rehash_answer _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm(rehash_policy* policy, size buckets,
                                                                        size items, size added) {
  constexpr size first_capacity = 11;
  items += added;
  if (items <= policy->next_resize) return {false, 0};
  if (policy->next_resize == 0 && items < first_capacity) items = first_capacity;
  const double needed = static_cast<double>(items) / static_cast<double>(policy->most_load);
  if (needed < static_cast<double>(buckets)) {
    policy->next_resize =
        static_cast<size>(static_cast<double>(buckets) * static_cast<double>(policy->most_load));
    return {false, 0};
  }
  const size least = static_cast<size>(needed) + 1;
  return {true, _ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm(
                    policy, least > 2 * buckets ? least : 2 * buckets)};
}
}

// From libstdc++ 13 on, this replaces a part of a string by text that lies in the same string.
extern "C" void _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm(
    void* /*string*/, char* part, size old_length, const char* text, size new_length, size tail_length) {
  // When the part grows, what the text has of the tail moves with the tail, and is copied after it.
  const char* tail = part + old_length;
  size early = new_length;
  if (new_length > old_length) {
    __builtin_memmove(part + new_length, tail, tail_length);
    if (text + new_length > tail) early = text < tail ? static_cast<size>(tail - text) : 0;
  }
  __builtin_memmove(part, text, early);
  if (early < new_length)
    __builtin_memmove(part + early, text + early + (new_length - old_length), new_length - early);
  if (new_length < old_length) __builtin_memmove(part + new_length, tail, tail_length);
}
