#include "strida/tensor/core/os/pages.h"

#include <cstddef>
#include <cstdint>

#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {

// A reservation is aligned only to 64 KiB and cannot be trimmed, so its ends
// stay reserved. Large pages need a privilege that programs seldom have.
std::byte* AllocatePages(size_t size) {
  if (size > SIZE_MAX - 2 * kHugePageSize) return nullptr;
  void* reserved =
      VirtualAlloc(nullptr, size + kHugePageSize, MEM_RESERVE, PAGE_NOACCESS);
  if (reserved == nullptr) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(reserved) % kHugePageSize;
  std::byte* pages = static_cast<std::byte*>(reserved) + lead;
  if (VirtualAlloc(pages, size, MEM_COMMIT, PAGE_READWRITE)) return pages;
  VirtualFree(reserved, 0, MEM_RELEASE);
  return nullptr;
}

void FreePages(std::byte* pages, size_t /*size*/) {
  MEMORY_BASIC_INFORMATION region;
  if (VirtualQuery(pages, &region, sizeof(region)) != 0) {
    VirtualFree(region.AllocationBase, 0, MEM_RELEASE);
  }
}

void DiscardPages(std::byte* pages, size_t size) {
  VirtualAlloc(pages, size, MEM_RESET, PAGE_READWRITE);
}

}  // namespace strida::os
