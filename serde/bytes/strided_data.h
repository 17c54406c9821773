#ifndef STRIDA_SERDE_BYTES_STRIDED_DATA_H_
#define STRIDA_SERDE_BYTES_STRIDED_DATA_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/layout.h"

namespace strida::internal {

// Copies the elements at `layout`, which is valid for `data`, to `out` in
// row-major order. `data` need not be aligned, and no other memory is used.
absl::Status ReadStrided(const Input& data, const Layout& layout,
                         int64_t element_size, absl::Span<std::byte> out);

// Refuses to make `total` bytes out of far fewer `stored` ones.
absl::Status CheckExpansion(int64_t stored, int64_t total);
// The same for a copy of the elements at `layout`, which may overlap.
absl::Status CheckExpansion(const Layout& layout, int64_t element_size);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BYTES_STRIDED_DATA_H_
