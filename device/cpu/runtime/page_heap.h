#ifndef STRIDA_DEVICE_CPU_RUNTIME_PAGE_HEAP_H_
#define STRIDA_DEVICE_CPU_RUNTIME_PAGE_HEAP_H_

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace strida::internal::cpu {

// Lays blocks side by side in huge pages. A model's weights are mostly too
// small for pages of their own, and in small pages they stream from memory a
// fifth slower. Thread-safe.
class PageHeap {
 public:
  // What is taken from the system at a time. Each huge page of it goes back as
  // soon as no block is in it.
  static constexpr size_t kChunkSize = size_t{32} << 20;

  // `size` is a multiple of the alignment that is wanted, above 0 and at most
  // kChunkSize. Null if there is not enough memory.
  std::byte* Allocate(size_t size);
  void Free(std::byte* block, size_t size);

 private:
  using Gaps = std::map<std::byte*, size_t>;

  void AddGap(std::byte* start, size_t size);
  size_t RemoveGap(Gaps::iterator gap);

  std::mutex mutex_;
  std::set<std::byte*> chunks_;
  Gaps gaps_;
  std::set<std::pair<size_t, std::byte*>> gaps_by_size_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_RUNTIME_PAGE_HEAP_H_
