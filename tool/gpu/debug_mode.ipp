// The parts of libstdc++'s shared library that its containers need under _GLIBCXX_DEBUG. On the host, a
// container keeps a list of its iterators, so even reading it writes to it. Here an iterator only knows its
// container. Bounds are still checked, but an iterator that an erase has invalidated is not noticed.

namespace {

struct checked_container {
  void* iterators[2];
  unsigned version;
};

struct checked_iterator {
  const checked_container* container;
  unsigned version;
  void* neighbours[2];
};

void attach(checked_iterator* iterator, const checked_container* container) {
  *iterator = {container, container != nullptr ? container->version : 0, {}};
}

bool is_singular(const checked_iterator* iterator) {
  return iterator->container == nullptr || iterator->version != iterator->container->version;
}

}  // namespace

extern "C" {

void _ZN11__gnu_debug19_Safe_iterator_base9_M_attachEPNS_19_Safe_sequence_baseEb(
    checked_iterator* iterator, const checked_container* container, bool /*is_constant*/) {
  attach(iterator, container);
}
void _ZN11__gnu_debug19_Safe_iterator_base16_M_attach_singleEPNS_19_Safe_sequence_baseEb(
    checked_iterator* iterator, const checked_container* container, bool /*is_constant*/) {
  attach(iterator, container);
}
void _ZN11__gnu_debug19_Safe_iterator_base9_M_detachEv(checked_iterator* iterator) {
  attach(iterator, nullptr);
}
void _ZN11__gnu_debug19_Safe_iterator_base16_M_detach_singleEv(checked_iterator* iterator) {
  attach(iterator, nullptr);
}
bool _ZNK11__gnu_debug19_Safe_iterator_base11_M_singularEv(const checked_iterator* iterator) {
  return is_singular(iterator);
}
bool _ZNK11__gnu_debug19_Safe_iterator_base14_M_can_compareERKS0_(const checked_iterator* left,
                                                                  const checked_iterator* right) {
  return !is_singular(left) && !is_singular(right) && left->container == right->container;
}

// replace_bookkeeping has removed the locks that would use these.
void* _ZN11__gnu_debug19_Safe_iterator_base12_M_get_mutexEv(void* iterator) { return iterator; }
void* _ZN11__gnu_debug19_Safe_sequence_base12_M_get_mutexEv(void* container) { return container; }

// These only walk the lists, which are empty.
void _ZN11__gnu_debug19_Safe_sequence_base13_M_detach_allEv(void*) {}
void _ZN11__gnu_debug19_Safe_sequence_base18_M_detach_singularEv(void*) {}
void _ZN11__gnu_debug19_Safe_sequence_base7_M_swapERS0_(void*, void*) {}
void _ZN11__gnu_debug30_Safe_unordered_container_base13_M_detach_allEv(void*) {}
void _ZN11__gnu_debug30_Safe_unordered_container_base7_M_swapERS0_(void*, void*) {}
}
