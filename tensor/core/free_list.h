#ifndef STRIDA_TENSOR_CORE_FREE_LIST_H_
#define STRIDA_TENSOR_CORE_FREE_LIST_H_

#include <cstddef>
#include <new>

#include "strida/tensor/core/sanitizer.h"

namespace strida::internal {

// Blocks of kSize bytes for the objects that every Eval makes and destroys.
// Each thread keeps a few that it freed, which is several times as fast as
// malloc. A block may be given back on any thread.
template <size_t kSize>
class FreeList {
 public:
  static void* Take() {
    Link* const link = list_.first;
    if (link == nullptr) return ::operator new(kSize);
    list_.first = link->next;
    ++list_.room;
    return link;
  }

  static void Give(void* block) {
    if (list_.room == 0 && !Open()) [[unlikely]] {
      ::operator delete(block);
      return;
    }
    list_.first = new (block) Link{list_.first};
    --list_.room;
  }

 private:
  static constexpr int kCapacity = 64;

  struct Link {
    Link* next;
  };
  static_assert(kSize >= sizeof(Link));
  // Trivial, so that reaching it needs no check that it was constructed.
  struct List {
    Link* first;
    int room;
    bool opened;
  };
  // Empties the list when its thread ends, and leaves it no room.
  struct Closer {
    ~Closer() {
      while (list_.first != nullptr) ::operator delete(Take());
      list_.room = 0;
    }
  };

  // Makes room, the first time only. Reuse would hide a use after free from
  // AddressSanitizer.
  [[gnu::noinline]] static bool Open() {
    if (list_.opened || UnderAddressSanitizer()) return false;
    thread_local const Closer closer;
    list_ = {nullptr, kCapacity, true};
    return true;
  }

  static constinit inline thread_local List list_ = {};
};

// For std::allocate_shared, which allocates one object at a time.
template <typename T>
struct FreeListAllocator {
  static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  using value_type = T;

  FreeListAllocator() = default;
  template <typename U>
  explicit FreeListAllocator(const FreeListAllocator<U>& /*other*/) {}

  T* allocate(size_t /*count*/) {
    return static_cast<T*>(FreeList<sizeof(T)>::Take());
  }
  void deallocate(T* object, size_t /*count*/) {
    FreeList<sizeof(T)>::Give(object);
  }
  bool operator==(const FreeListAllocator&) const = default;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_FREE_LIST_H_
