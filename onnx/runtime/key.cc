#include "strida/onnx/runtime/key.h"

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "strida/onnx/runtime/datum.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {

void Key::AddText(std::string_view text) {
  Add(text.size());
  bytes_.append(text);
}

void Key::Add(DType dtype, const Shape& shape) {
  Add(dtype);
  Add(static_cast<uint8_t>(shape.rank()));
  for (const int64_t extent : shape) Add(extent);
}

void Key::Add(const Datum& datum, bool with_elements) {
  if (datum.tensor == nullptr) return Add(datum.is_nothing() ? 'n' : 's');
  const TensorView<>& tensor = datum.tensor->tensor();
  with_elements &= datum.tensor->is_constant();
  Add(with_elements ? 'c' : 't');
  Add(tensor.dtype(), tensor.shape());
  if (!with_elements) return;
  const size_t start = bytes_.size();
  const auto size = static_cast<size_t>(tensor.num_bytes());
  bytes_.resize(start + size);
  // A constant is dense and on the host, so this only copies.
  tensor.ReadBytes({reinterpret_cast<std::byte*>(bytes_.data()) + start, size})
      .IgnoreError();
}

}  // namespace strida::onnx::internal
