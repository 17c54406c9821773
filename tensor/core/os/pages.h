#ifndef STRIDA_TENSOR_CORE_OS_PAGES_H_
#define STRIDA_TENSOR_CORE_OS_PAGES_H_

#include <cstddef>

namespace strida::os {

inline constexpr size_t kHugePageSize = size_t{2} << 20;

// `size` bytes straight from the operating system, aligned to kHugePageSize and
// backed by huge pages where it offers them. Null if there is not enough.
std::byte* AllocatePages(size_t size);
void FreePages(std::byte* pages, size_t size);
// Gives back the memory behind some whole huge pages of those. They may be used
// again, and then hold anything.
void DiscardPages(std::byte* pages, size_t size);

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_PAGES_H_
