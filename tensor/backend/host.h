#ifndef STRIDA_TENSOR_BACKEND_HOST_H_
#define STRIDA_TENSOR_BACKEND_HOST_H_

// The CPU's side of a Routine.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/dtype.h"

namespace strida::backend {

// A routine with every decision made. It may run on many threads at once.
class HostRoutine {
 public:
  virtual ~HostRoutine() = default;

  // `operands` point to index 0 of each input, and then of each output.
  virtual absl::Status Run(absl::Span<std::byte* const> operands) const = 0;
};

// c[m, n] = a[m, k] * b[k, n], or that added to or taken from c, in f32 or f64.
// An element's terms are added in an order that depends only on k, which is not
// 0.
struct HostProduct {
  struct Factor {
    const void* data;
    int64_t row_stride, column_stride;  // In elements, as is c_pitch.
  };
  enum class Use : uint8_t { kReplace, kAdd, kSubtract };

  DType dtype;
  int64_t m, n, k;
  Factor a, b;
  void* c;  // Its rows are contiguous.
  int64_t c_pitch;
  Use use = Use::kReplace;
};

// What a CPU device lends to a routine. Thread-safe.
class Host {
 public:
  // Independent items of work.
  struct Job {
    int64_t items;
    double nanoseconds;  // Roughly, for all of them on one thread.
    int64_t scratch_bytes = 0;
  };
  // Handles the items from `begin` to `end`, with scratch memory of its own.
  using Body =
      absl::FunctionRef<void(int64_t begin, int64_t end, std::byte* scratch)>;

  virtual int num_threads() const = 0;
  // The Highway targets that the device may use.
  virtual int64_t simd_targets() const = 0;

  // These fail only for want of memory.
  virtual absl::StatusOr<std::shared_ptr<Buffer>> AllocateScratch(
      int64_t size) = 0;
  virtual absl::Status Run(const Job& job, Body body) = 0;

  // The device's own product, on the calling thread.
  virtual int64_t product_scratch_bytes() const = 0;
  virtual void MultiplyHere(const HostProduct& product,
                            std::byte* scratch) const = 0;

 protected:
  ~Host() = default;
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_HOST_H_
