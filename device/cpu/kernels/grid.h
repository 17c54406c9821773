#ifndef STRIDA_DEVICE_CPU_KERNELS_GRID_H_
#define STRIDA_DEVICE_CPU_KERNELS_GRID_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::cpu {

// Where an operand's element lies, or for one without a buffer its number.
using Address = int64_t;
// Room for every operand that the planner gives a fused kernel.
inline constexpr size_t kMaxOperands = 20;
using Addresses = absl::InlinedVector<Address, kMaxOperands>;

inline Address AddressOf(const void* pointer) {
  return static_cast<Address>(reinterpret_cast<uintptr_t>(pointer));
}
template <typename T = std::byte>
T* At(Address address) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(address));
}
inline Address AddressOfBinding(const backend::Binding& binding) {
  const auto [buffer, offset] = binding;
  return buffer == nullptr ? offset : AddressOf(buffer->host_data()) + offset;
}
inline Addresses AddressesOf(absl::Span<const backend::Binding> bindings) {
  Addresses addresses;
  for (const backend::Binding& binding : bindings) {
    addresses.push_back(AddressOfBinding(binding));
  }
  return addresses;
}

// How an operand's memory is best reached.
enum class Traffic : uint8_t {
  kCached,
  kFetched,   // Too large to be at hand: ask for it ahead of time.
  kStreamed,  // An output that will not stay in any cache.
};

// An operand as a kernel's loops see it.
struct Stream {
  // 0 for an axis that is not there.
  int64_t stride(int axis) const {
    return axis >= 0 && axis < strides.size() ? strides[axis] : 0;
  }
  // What one element adds to an Address.
  int64_t unit() const { return is_position ? 1 : SizeOf(dtype); }

  DType dtype;
  Dims strides;
  bool is_position = false;
  Traffic traffic = Traffic::kCached;
};
inline Stream StreamOf(const backend::Operand& operand) {
  return {operand.dtype, operand.strides};
}

// Sets each stream's traffic. The last `num_outputs` are written.
void ChooseTraffic(const Dims& shape, size_t num_outputs,
                   absl::Span<Stream> streams);
// The inputs of `program`.
std::vector<Stream> StreamsOf(const backend::Program& program,
                              absl::Span<const backend::Operand> inputs);
// The inputs of the epilogue and then the output, over the output's axes.
std::vector<Stream> EpilogueStreams(const backend::ConvolutionKernel& kernel);

// The outer loops of a kernel: points in row-major order, and at each an
// address for every operand.
class Grid {
 public:
  // Adds an innermost axis, which walks `axis` of `streams` in steps of `step`
  // elements until it has covered `extent`. Returns its number.
  int AddAxis(absl::Span<const Stream> streams, int axis, int64_t extent,
              int64_t step = 1);
  int64_t size() const { return size_; }
  int64_t num_steps(int axis) const { return axes_[axis].num_steps; }

  class Cursor {
   public:
    Cursor(const Grid& grid, absl::Span<const Address> origin, int64_t point);

    void Next();
    const Addresses& addresses() const { return addresses_; }
    // Where the current step starts along `axis`, and how long it is.
    int64_t start(int axis) const { return starts_[axis]; }
    int64_t length(int axis) const {
      const Axis& walk = grid_.axes_[axis];
      const int64_t left = walk.extent - starts_[axis];
      return left < walk.step ? left : walk.step;
    }

   private:
    void Move(int axis, int64_t elements);

    const Grid& grid_;
    Addresses addresses_;
    int64_t starts_[kMaxRank + 2];
  };

 private:
  struct Axis {
    int64_t extent;
    int64_t step;
    int64_t num_steps;
    Dims strides;  // Of each operand's Address.
  };

  std::vector<Axis> axes_;
  int64_t size_ = 1;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_GRID_H_
