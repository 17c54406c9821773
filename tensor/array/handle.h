#ifndef STRIDA_TENSOR_ARRAY_HANDLE_H_
#define STRIDA_TENSOR_ARRAY_HANDLE_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// What every tensor type is, whatever its ownership, element type and rank.
struct TensorCore {
  std::shared_ptr<backend::Buffer> buffer;  // Null if empty or moved from.
  DType dtype = DType::kF32;
  Layout layout;
};

// What a tensor without a value has for a device, and gives as its error.
const Device& NoDevice();
absl::Status NoValueError();

// The untemplated base of the tensor types.
class TensorHandle {
 public:
  // False for a default-constructed or moved-from tensor, which every operation
  // refuses with an error.
  bool has_value() const { return core_.buffer != nullptr; }

  DType dtype() const { return core_.dtype; }
  const Shape& shape() const { return core_.layout.shape; }
  int rank() const { return shape().rank(); }
  int64_t num_elements() const {
    return has_value() ? shape().num_elements() : 0;
  }
  // The bytes that the elements take when they are dense.
  int64_t num_bytes() const { return num_elements() * SizeOf(dtype()); }
  const Layout& layout() const { return core_.layout; }
  const Device& device() const;

  bool c_contig() const { return layout().c_contig(); }
  bool f_contig() const { return layout().f_contig(); }
  bool c_prefer() const { return layout().c_prefer(); }
  bool f_prefer() const { return layout().f_prefer(); }

 protected:
  friend struct CoreAccess;

  TensorHandle() = default;
  explicit TensorHandle(TensorCore core) : core_(std::move(core)) {}
  TensorHandle(const TensorHandle&) = default;
  TensorHandle(TensorHandle&&) = default;
  TensorHandle& operator=(const TensorHandle&) = default;
  TensorHandle& operator=(TensorHandle&&) = default;
  ~TensorHandle() = default;

  TensorCore core_;
};

// The library's own way around the ownership rules.
struct CoreAccess {
  static const TensorCore& Get(const TensorHandle& tensor) {
    return tensor.core_;
  }
  static TensorCore& Mutable(TensorHandle& tensor) { return tensor.core_; }
  static TensorCore Take(TensorHandle&& tensor) {
    return std::move(tensor.core_);
  }
  template <typename TensorType, typename... Extra>
  static TensorType Make(TensorCore core, Extra... extra) {
    return TensorType(std::move(core), std::move(extra)...);
  }
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_ARRAY_HANDLE_H_
