#ifndef STRIDA_TENSOR_BACKEND_BACKEND_H_
#define STRIDA_TENSOR_BACKEND_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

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

// Launches, in order, on the memory of numbered slots: the caller's, and then
// the temporaries.
struct Sequence {
  struct Operand {
    int32_t slot;    // Negative for one that is read through Op::kPosition.
    int64_t offset;  // Added to the slot's.
  };
  struct Step {
    const PreparedKernel* kernel;  // It outlives the Replay.
    std::vector<Operand> operands;
    std::vector<uint64_t> scalars;
  };

  std::vector<Step> steps;
  int32_t first_temporary;
  std::vector<int64_t> temporary_sizes;
};

// A Sequence in a form that a backend can launch at once. What PreparedKernel
// says of threads and lifetimes holds for it too.
class Replay {
 public:
  virtual ~Replay() = default;

  // Does what launching each step would, with temporaries of its own. If it
  // gives false it has done nothing, and the caller launches the steps.
  virtual absl::StatusOr<bool> Launch(absl::Span<const Binding> slots) = 0;
};

// The most that the planner puts in one Program. None may be set below 8.
struct FusionLimits {
  int instructions = 256;
  int operands = 16;  // Inputs and outputs.
  int scalars = 16;
};

// What a device implements; wrap it in a Device to use it. Every method may be
// called from many threads at once. Write, Launch and Read take effect in the
// order of the calls, but only Read and Wait need block. The error of queued
// work is returned by every Read of bytes that depend on it, until they are
// overwritten, and by the next Wait if no Read has returned it. A Read of no
// bytes waits for the work on its buffer, and returns the error of any part.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual FusionLimits fusion_limits() const { return {}; }

  // The optional kernels and fields that it knows. No other reaches it.
  virtual absl::Span<const Feature> features() const { return {}; }
  // Whether Prepare takes a kernel that uses some of those. One that is
  // declined is built from the required kernels.
  virtual bool Supports(const Kernel& /*kernel*/) const { return true; }
  // With Feature::kTiledMatMul, the tiles in which a `b` of k by n is best
  // kept, if any are better than rows.
  virtual std::optional<Tiles> TilesFor(DType /*dtype*/, int64_t /*k*/,
                                        int64_t /*n*/) const {
    return std::nullopt;
  }

  // Uninitialized memory of `size` bytes, perhaps 0, aligned to at least 16.
  // ResourceExhausted if there is not enough.
  virtual absl::StatusOr<std::shared_ptr<Buffer>> Allocate(int64_t size) = 0;
  // The same for a temporary, which is freed when its run ends, so that a far
  // larger idle block will do. A run asks for its largest first.
  virtual absl::StatusOr<std::shared_ptr<Buffer>> AllocateScratch(
      int64_t size) {
    return Allocate(size);
  }
  // Gives the system back any freed memory that it keeps for reuse.
  virtual void ReleaseIdleMemory() {}
  // The host's `data` may be reused as soon as these return.
  virtual absl::Status Write(Binding to, absl::Span<const std::byte> data) = 0;
  virtual absl::Status Read(Binding from, absl::Span<std::byte> data) = 0;

  // Tells of kernels that are about to be prepared, so that they can be
  // compiled side by side.
  virtual void Anticipate(absl::Span<const Kernel* const> /*kernels*/) {}
  // Unimplemented, with the missing feature's name, if the device cannot.
  virtual absl::StatusOr<std::unique_ptr<PreparedKernel>> Prepare(
      const Kernel& kernel) = 0;
  // Each of `scalars` is the bits of its instruction's dtype, zero-extended.
  virtual absl::Status Launch(const PreparedKernel& kernel,
                              absl::Span<const Binding> operands,
                              absl::Span<const uint64_t> scalars) = 0;

  // With Feature::kReplay, this is asked for a plan that runs again and again.
  virtual std::unique_ptr<Replay> NewReplay(const Sequence& /*sequence*/) {
    return nullptr;
  }

  // Starts the queued work.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // Finishes the queued work.
  virtual absl::Status Wait() { return absl::OkStatus(); }
};

// Whether `kernel` may be given to `backend`: it uses no feature, or else only
// declared ones, and is supported.
bool Takes(const Backend& backend, const Kernel& kernel);

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_BACKEND_H_
