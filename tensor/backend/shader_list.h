#ifndef STRIDA_TENSOR_BACKEND_SHADER_LIST_H_
#define STRIDA_TENSOR_BACKEND_SHADER_LIST_H_

// The Vulkan side of a Routine: GLSL compute shaders, which run in turn.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::backend {

// Elements of an operand or of scratch memory. Any layout that stays within
// that memory may be made of it.
struct ShaderArray {
  // A negative axis counts from the end.
  ShaderArray Slice(int axis, int64_t begin, int64_t count) const {
    if (axis < 0) axis += static_cast<int>(shape.size());
    ShaderArray part = *this;
    part.offset += begin * strides[axis];
    part.shape[axis] = count;
    return part;
  }
  // With the last two axes swapped.
  ShaderArray Transposed() const {
    ShaderArray other = *this;
    std::swap(other.shape.back(), other.shape[shape.size() - 2]);
    std::swap(other.strides.back(), other.strides[shape.size() - 2]);
    return other;
  }

  int memory;  // The list's number for it.
  DType dtype;
  Dims shape;
  Dims strides;
  int64_t offset = 0;
};

// What //tools/bazel:embed.bzl writes for each file.
struct ShaderFile {
  std::string_view name, text;
};

// One run of one shader. It follows device/vulkan/shaders/prelude.glsl, so it
// has GROUP_SIZE, group_number(), thread_number(), take(), op_divide() and so
// on. Its text holds no sizes, so that one pipeline serves them all.
struct ShaderPass {
  // An array "x" declares x_type, load_x(offset) and, if it is written,
  // store_x(offset, value). An element's offset is batch_x(n), for the nth
  // index of the batch, plus each other index times x_stride0, x_stride1...,
  // all as uint. A thread sees no other's stores of the same pass, unless they
  // are atomic: Words(x_base).at[0] is the first word of a dense array.
  struct Binding {
    std::string name;
    ShaderArray array;
    bool is_written = false;  // It may also be read.
    bool is_batched = true;   // Whether its first axes are the batch's.
  };
  struct Real {
    std::string_view name;
    DType dtype;
    double value;
  };

  // A literal. The shader is the one of `files` that is called this plus
  // ".comp", and it may #include the others.
  std::string_view name;
  absl::Span<const ShaderFile> files;
  std::vector<std::pair<std::string, std::string>> defines = {};

  Dims batch = {};  // Its number of indices is the uint batch_count.
  std::vector<Binding> arrays = {};
  // Variables, which cost no new pipeline: uints, second arguments of take(),
  // and floats.
  std::vector<std::pair<std::string_view, int64_t>> parameters = {};
  std::vector<std::pair<std::string_view, int64_t>> divisors = {};
  std::vector<Real> reals = {};
  // The float dtypes for which it calls op_exp(), op_sin() and the like.
  std::vector<DType> math = {};
  // If set, the shader has report(ivec2 wide, uint narrow), which fails the
  // routine with what this makes of the two. Of several calls, any one counts.
  std::function<absl::Status(int64_t wide, uint32_t narrow)> explain = {};

  int group_size = 0;  // 0 stands for the most that the device allows.
  int64_t groups = 0;
  // An estimate for all groups, in which an f32 multiply-add counts 1, and an
  // f64 one or an access to memory 32. A pass is cut between groups, so split
  // work that would keep one group for long: lavapipe also ends a thread's
  // loops after 65535 turns in all.
  double work = 0;
};

// c[batch, m, n] = a[batch, m, k] * b[batch, k, n], or that added to or taken
// from c, in f32 or f64. `c` shares no element with `a` or `b`.
struct ShaderProduct {
  enum class Use : uint8_t { kReplace, kAdd, kSubtract };

  ShaderArray a, b, c;
  Use use = Use::kReplace;
};

// Collects the passes of one RoutineKernel. They must write every output.
class ShaderList {
 public:
  struct Limits {
    int group_size;  // 128 or 256.
    int shared_bytes;
    int64_t busy_threads;  // How many fill the device.
    // Whether shared memory and its barriers cost less than scattered accesses.
    bool has_fast_shared_memory;
  };

  virtual Limits limits() const = 0;

  virtual ShaderArray input(int number) const = 0;
  virtual ShaderArray output(int number) const = 0;
  // Dense and row-major, with any values at the start of each launch.
  virtual absl::StatusOr<ShaderArray> Scratch(DType dtype,
                                              const Dims& shape) = 0;

  // Each sees what the earlier ones wrote. A pass of no groups is left out, as
  // is a product with no elements, or one that adds or subtracts no terms.
  // Unimplemented if the device lacks f64, or an array spans 2^31 elements.
  virtual absl::Status Add(const ShaderPass& pass) = 0;
  virtual absl::Status Multiply(const ShaderProduct& product) = 0;

 protected:
  ~ShaderList() = default;
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_SHADER_LIST_H_
