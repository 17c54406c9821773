#ifndef STRIDA_SERDE_NUMPY_NPY_HEADER_H_
#define STRIDA_SERDE_NUMPY_NPY_HEADER_H_

// The header of a .npy file: a magic string, a version, a size and a Python
// dictionary.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
// NpyHeaderSize needs this many bytes; every header has more.
inline constexpr uint64_t kNpyPrefixSize = 12;

struct NpyHeader {
  std::string descr;  // "<f4", or "structured".
  Order order = Order::kRowMajor;
  Shape shape;
};

// The size of the whole header that starts with `prefix`.
absl::StatusOr<uint64_t> NpyHeaderSize(std::string_view prefix);
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view bytes);

// The bytes that NumPy writes before a row-major array.
std::string FormatNpyHeader(std::string_view descr, const Shape& shape);

// A descr without its byte order, such as "f4", if NumPy has the type.
std::optional<std::string> NpyTypeCode(DType dtype);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_NUMPY_NPY_HEADER_H_
