#include "strida/tensor/array/copy.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>

#include "absl/status/status.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/axis_merger.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/backend/schedule_cache.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

// Sets a copy's signature apart from a graph's, whose first word is positive.
constexpr int64_t kCopySignature = -1;

// The elements as unsigned integers. One too wide for that gets a last axis.
backend::MapKernel CopyKernel(const TensorCore& from, const TensorCore& to) {
  const int64_t parts = std::max<int64_t>(SizeOf(to.dtype) / 8, 1);
  const DType bits = IntegerDType(SizeOf(to.dtype) / parts, false);
  const auto operand = [&](const Layout& layout) {
    backend::Operand result{bits, layout.strides};
    for (int64_t& stride : result.strides) stride *= parts;
    result.strides.push_back(1);
    return result;
  };
  backend::MapKernel kernel{.program = {{{backend::Op::kInput, bits}}, {0}},
                            .inputs = {operand(from.layout)},
                            .outputs = {operand(to.layout)}};
  Dims dims = to.layout.shape.dims();
  dims.push_back(parts);
  const Dims axes =
      SlowestFirst(AxisRange(0, std::ssize(dims)), kernel.outputs[0].strides);
  kernel.shape = AxisMerger(dims, {kernel.inputs.data(), kernel.outputs.data()})
                     .Merge(axes);
  return kernel;
}

}  // namespace

absl::Status CopyElements(const TensorCore& from, const TensorCore& to) {
  if (to.layout.shape.num_elements() == 0) return absl::OkStatus();
  SmallVector<int64_t, 32> words;
  words.push_back(kCopySignature);
  words.push_back(SizeOf(to.dtype));
  for (const Dims* list :
       {&to.layout.shape.dims(), &from.layout.strides, &to.layout.strides}) {
    std::copy(list->begin(), list->end(), words.Extend(list->size()));
  }
  const Device& device = to.buffer->device();
  std::shared_ptr<const void> kernel = SchedulesOf(device).Find(words.bytes());
  if (kernel == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(kernel,
                            device.backend()->Prepare(CopyKernel(from, to)));
    SchedulesOf(device).Insert(words.bytes(), kernel);
  }
  return device.backend()->Launch(
      *static_cast<const backend::PreparedKernel*>(kernel.get()),
      {BindingOf(from), BindingOf(to)}, {});
}

}  // namespace strida::internal
