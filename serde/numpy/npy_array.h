#ifndef STRIDA_SERDE_NUMPY_NPY_ARRAY_H_
#define STRIDA_SERDE_NUMPY_NPY_ARRAY_H_

// One array of NumPy's, whether it is a .npy file or a member of a .npz.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/numpy/npy_header.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

struct NpyArray {
  // Describes the array of `total_size` bytes that starts with `header`.
  // `element` is the type of void elements of its size.
  static absl::StatusOr<NpyArray> Parse(std::string_view header,
                                        uint64_t total_size,
                                        std::optional<DType> element);

  // The same for an array without a header, whose data has `size` bytes.
  static absl::StatusOr<NpyArray> Describe(NpyHeader header, uint64_t size,
                                           std::optional<DType> element);

  // `npy` is the whole array, with its header.
  absl::StatusOr<Tensor<>> Load(const Input& npy, const Device& device) const;
  absl::StatusOr<TensorView<>> Map(const Input& npy,
                                   const Device& device) const;
  absl::StatusOr<std::vector<std::string>> LoadStrings(const Input& npy) const;

  // Turns the elements' bytes as stored into what a tensor holds.
  void Decode(absl::Span<std::byte> elements) const;
  Layout layout() const { return Layout::Contiguous(entry.shape, order); }

  Entry entry;  // Without a name.
  Order order = Order::kRowMajor;
  bool is_big_endian = false;
  bool is_utf32 = false;
  int64_t item_size = 0;
  uint64_t data_offset = 0;
  uint64_t data_size = 0;
};

// An error if NumPy has no type for an entry.
absl::Status CheckNpyTypes(std::string_view format,
                           const FileContents& contents);

// Shows `use` the header and the data of the entry at `index`.
absl::Status WithNpyArray(
    const FileContents& contents, const TensorSource& source, size_t index,
    absl::FunctionRef<absl::Status(std::string_view, std::string_view)> use);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_NUMPY_NPY_ARRAY_H_
