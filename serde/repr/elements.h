#ifndef STRIDA_SERDE_REPR_ELEMENTS_H_
#define STRIDA_SERDE_REPR_ELEMENTS_H_

// What the representations do with their elements, compiled once for all types.

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

template <typename Container>
absl::Span<const std::byte> BytesIn(const Container& values) {
  return {reinterpret_cast<const std::byte*>(values.data()),
          values.size() * sizeof(typename Container::value_type)};
}

// Copies `bytes` to `to`, with every true of a bool as 1.
void CopyCanonical(DType dtype, absl::Span<const std::byte> bytes, void* to);

// Sets `values` to the tensor's elements or their bytes, in row-major order.
// Going through WithBytes leaves it to the device to refuse a huge broadcast.
template <typename Container>
absl::Status CopyElements(const TensorView<>& tensor, Container& values) {
  return WithBytes(tensor, [&](absl::Span<const std::byte> bytes) {
    values.resize(bytes.size() / sizeof(typename Container::value_type));
    CopyCanonical(tensor.dtype(), bytes, values.data());
    return absl::OkStatus();
  });
}

// burn's `convert` between two primitive dtypes; `to` has room for the result.
absl::Status ConvertElements(DType from_dtype, absl::Span<const std::byte> from,
                             DType to_dtype, void* to);

// "[1, 2.5]", or the first few and "... 100 more]", for a primitive `dtype`.
std::string ListElements(DType dtype, absl::Span<const std::byte> bytes);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_REPR_ELEMENTS_H_
