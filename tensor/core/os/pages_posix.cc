#include "strida/tensor/core/os/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace strida::os {
namespace {

size_t WholePages(size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

}  // namespace

std::byte* AllocatePages(size_t size) {
  if (size > SIZE_MAX - 2 * kHugePageSize) return nullptr;
  size = WholePages(size);
  void* mapping = mmap(nullptr, size + kHugePageSize, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapping) % kHugePageSize;
  std::byte* pages = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(pages + size, kHugePageSize - lead);
#ifdef MADV_HUGEPAGE
  madvise(pages, size, MADV_HUGEPAGE);
#endif
  return pages;
}

void FreePages(std::byte* pages, size_t size) {
  munmap(pages, WholePages(size));
}

void DiscardPages(std::byte* pages, size_t size) {
  madvise(pages, size, MADV_DONTNEED);
}

}  // namespace strida::os
