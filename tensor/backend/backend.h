#ifndef STRIDA_TENSOR_BACKEND_BACKEND_H_
#define STRIDA_TENSOR_BACKEND_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::backend {

// Whatever a backend works out ahead of a launch. It may be launched from many
// threads at once, and destroyed while its launches are queued. It holds no
// Device and no buffer that came from one, and the backend outlives it.
class PreparedKernel {
 public:
  virtual ~PreparedKernel() = default;
};

// The optional kernels. Later releases may add more: offer only those you know.
enum class Composite : uint8_t {
  kSoftmax,
  kNormalize,
  kConvolution,
  kAttention,
};

// The most that the planner puts in one Program. None may be set below 8.
struct FusionLimits {
  int instructions = 256;
  int operands = 16;  // Inputs and outputs.
  int scalars = 16;
};

// What a device implements; wrap it in a Device to use it. Every method may be
// called from many threads at once. Write, Launch and Read take effect in the
// order of the calls, but only Read and Wait need block. The error of work that
// was queued is returned by the next Read or Wait.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual FusionLimits fusion_limits() const { return {}; }
  // Whether Prepare takes every such kernel of `dtype` and `width`: the row
  // length, the number of spatial axes, or the larger of key and value size.
  // What is not offered is built from the required kernels.
  virtual bool Offers(Composite /*composite*/, DType /*dtype*/,
                      int64_t /*width*/) const {
    return false;
  }

  // Uninitialized memory of `size` bytes, perhaps 0, aligned to at least 16.
  // ResourceExhausted if there is not enough.
  virtual absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t size) = 0;
  // The host's `data` may be reused as soon as these return.
  virtual absl::Status Write(Binding to, absl::Span<const std::byte> data) = 0;
  virtual absl::Status Read(Binding from, absl::Span<std::byte> data) = 0;

  // Unimplemented, with the missing feature's name, if the device cannot.
  virtual absl::StatusOr<std::unique_ptr<PreparedKernel>> Prepare(
      const Kernel& kernel) = 0;
  // Each of `scalars` is the bits of its instruction's dtype, zero-extended.
  virtual absl::Status Launch(const PreparedKernel& kernel,
                              absl::Span<const Binding> operands,
                              absl::Span<const uint64_t> scalars) = 0;

  // Starts the queued work.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // Finishes the queued work.
  virtual absl::Status Wait() { return absl::OkStatus(); }
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_BACKEND_H_
