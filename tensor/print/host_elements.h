#ifndef STRIDA_TENSOR_PRINT_HOST_ELEMENTS_H_
#define STRIDA_TENSOR_PRINT_HOST_ELEMENTS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

// A copy of any tensor's elements on the host, in row-major order.
class HostElements {
 public:
  static absl::StatusOr<HostElements> Read(const TensorView<>& tensor);
  // `bytes` are dense elements of `dtype`, which computes.
  HostElements(DType dtype, std::vector<std::byte> bytes);

  // The tensor's dtype if that computes, else one that holds its values.
  DType dtype() const { return dtype_; }
  int64_t size() const {
    return static_cast<int64_t>(bytes_.size()) / SizeOf(dtype_);
  }
  Scalar operator[](int64_t i) const;

 private:
  DType dtype_;
  std::vector<std::byte> bytes_;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PRINT_HOST_ELEMENTS_H_
