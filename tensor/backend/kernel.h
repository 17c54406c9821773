#ifndef STRIDA_TENSOR_BACKEND_KERNEL_H_
#define STRIDA_TENSOR_BACKEND_KERNEL_H_

// The work that a backend is given, described as data.
//
// A kernel has an iteration space, and each operand has one stride for each of
// its axes. At launch, operands are bound in the order in which the struct
// declares them. The planner guarantees that:
//
// - No iteration space is empty. Axes of extent 1 are dropped and axes are
//   merged where every operand allows, so a rank may be 0.
// - Every operand lies within its buffer and is aligned to its element size.
// - An output overlaps neither itself nor any other operand, except that it may
//   be exactly the elements of a Map's or an epilogue's input.
// - A "wide" dtype is one of i32, i64, u32, u64, f32 and f64.
//
// A result may not depend on the number of threads, or differ between runs.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::backend {

// The kernels and fields that a backend gets only if Backend::features lists
// them. Whatever a later release adds will be one.
enum class Feature : uint8_t {
  kSoftmax,
  kNormalize,
  kConvolution,
  kAttention,
  kAttentionKeyRange,   // key_length and causal_offset.
  kAttentionMaskRules,  // nan_if_unseen and lowest_replaces.
  kTiledMatMul,         // b_tiles.
  kMixedMatMul,         // `a` and `b` are different ones of f32, f16 and bf16.
  kByteMatMul,          // Each is i8 or u8; a_zero and b_zero.
  kQuantizedMatMul,     // b_quantized.
  kRoundedMatMul,       // rounds_a.
  kByteConvolution,     // ConvolutionKernel::bytes.
  kMixedAttention,      // With an f32 query, key and value are f16, or bf16.
  kNormalizedMatMul,    // a_norm.
  kNarrowQuantizedMatMul,  // With b_quantized, `a` is f16 or bf16.
  kRoutine,
  kReplay,  // Backend::NewReplay.
};

struct Operand {
  DType dtype;
  Dims strides;  // In elements. May be negative, and zero in an input.
};

// outputs[i] = program(inputs[i]) for every index i of `shape`. Covers fill,
// copy, cast and every fused elementwise chain. The axes are ordered so that
// the first output's strides shrink in magnitude.
struct MapKernel {
  Dims shape;
  Program program;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

enum class Reduction : uint8_t {
  kSum,  // A float sum's error may not grow linearly with the count.
  kProduct,
  kMinimum,  // NaN if any element is.
  kMaximum,
  kArgMinimum,  // The first NaN, else the first extreme, numbered in row-major
  kArgMaximum,  // order over the reduced axes, as i64.
};

inline bool GivesIndex(Reduction reduction) {
  return reduction == Reduction::kArgMinimum ||
         reduction == Reduction::kArgMaximum;
}

// Folds the program's one result, of a wide dtype, over the last `num_reduced`
// axes of `shape` (at least one, perhaps of extent 1). The output has strides
// for the other axes, and the result's dtype unless it is an index.
struct ReduceKernel {
  Dims shape;
  int num_reduced;
  Reduction reduction;
  Program program;
  std::vector<Operand> inputs;
  Operand output;
};

// What turns an element of a product into the output's: a program with one
// result, which is at its simplest the lone instruction Op::kProduct.
struct Epilogue {
  Program program;
  std::vector<Operand> inputs;  // With strides for the output's axes.
  // Whether an input is the output's own elements, which then cannot hold
  // partial sums.
  bool in_place = false;
};

// A matrix that is padded to whole tiles, and lies as the dense array [tiles
// down, tiles across, rows / run, columns, run].
struct Tiles {
  int64_t rows, columns;
  int64_t run = 1;  // So many elements of a column lie together.

  friend bool operator==(const Tiles&, const Tiles&) = default;
};

// A quantized `b` of k by n, in blocks along k. Its columns lie side by side in
// panels, and k is padded to whole units; padding is zeros. Its parts are
// dense, and are bound in this order:
//
//   codes           u32          [panels, units, bits, kPanel]
//   scales          scale_dtype  [panels, groups, kPanel]
//   zero points     u8           [panels, blocks, kPanel]  if has_zero_points
//   offsets         scale_dtype  [panels, groups, kPanel]  if has_offsets
//   scale factors   i8           [panels, blocks, kPanel]  if format.group > 1
//   offset factors  i8           [panels, blocks, kPanel]  if both of those
//
// A code's bits are split, lowest first, into the planes of 8, 4, 2 or 1 that
// add up to them, widest first. A plane of p bits takes the next p of a unit's
// words. Its part of code 4t + j is in byte j of word t / (8 / p), from bit
// t % (8 / p) * p. So a shift and a mask give four neighbours as bytes.
struct QuantizedMatrix {
  static constexpr int64_t kPanel = 16;
  static constexpr int64_t kUnit = 32;

  static int64_t Panels(int64_t n) { return (n + kPanel - 1) / kPanel; }
  static int64_t Units(int64_t k) { return (k + kUnit - 1) / kUnit; }
  int64_t Blocks(int64_t k) const {
    return (Units(k) * kUnit - 1) / format.block + 1;
  }
  int64_t Groups(int64_t k) const { return (Blocks(k) - 1) / format.group + 1; }
  int num_parts() const {
    return (has_zero_points ? 2 : 1) +
           (has_offsets ? 2 : 1) * (format.group > 1 ? 2 : 1);
  }

  BlockFormat format;
  DType scale_dtype;  // f16, bf16 or f32.
  bool has_zero_points, has_offsets;
};

// output[batch, m, n] = epilogue(sum over k of a[batch, m, k] * b[batch, k,
// n]). `a` and `b` have one dtype: f16 or bf16, summed in f32, or f32, f64, i32
// or i64; see Feature for other pairs. Bytes are summed in i32, which wraps.
// The sum may use fused multiply-adds, and one of bf16 by bf16 may take
// subnormal numbers as 0. Zero points, or b's other parts, are bound right
// after `b`.
struct MatMulKernel {
  Dims batch;
  int64_t m, n, k;
  Operand a;
  Operand b;
  Epilogue epilogue;
  Operand output;
  // Set if `b` is always bound to these unchanging elements, which Prepare may
  // then read and pack.
  std::optional<Binding> constant_b;
  // Set if `b` is one matrix in such tiles. Its strides are then all 0.
  std::optional<Tiles> b_tiles = {};
  // What is subtracted from bytes first: any i32, with strides for [batch, m,
  // n]. One is the same all along n, and the other along m.
  std::optional<Operand> a_zero = {};
  std::optional<Operand> b_zero = {};
  // Set if `b` is the codes of such a matrix. Its strides are then all 0, and
  // `a` is f32. A block's scale and offset may be applied to its sums.
  std::optional<QuantizedMatrix> b_quantized = {};
  // Whether such an `a` counts as RoundToInt8 of quantized_ops.h gives it.
  bool rounds_a = false;
  // Set if each row of an f32 `a` is first normalized, as by a NormalizeKernel
  // that has a scale and is not centered, and only then rounded. The scale is a
  // dense f32 [k], bound right before the epilogue's inputs.
  struct Norm {
    double epsilon;
  };
  std::optional<Norm> a_norm = {};
};

// An axis of the data that an index operand walks. An index counts from the end
// if negative. One outside [-extent, extent) touches no memory, and gives an
// OutOfRange error, from Launch or else as Backend says of queued work.
struct IndexedAxis {
  int64_t extent;
  int64_t stride;
};

// output[i] = data[i, moved by indices[j][i] along axes[j]] for every index i
// of `shape`. The data is u8, u16, u32 or u64, and indices are i32 or i64.
struct GatherKernel {
  Dims shape;
  std::vector<IndexedAxis> axes;
  Operand data;
  std::vector<Operand> indices;
  Operand output;
};

enum class Combine : uint8_t { kReplace, kAdd, kMultiply, kMinimum, kMaximum };

// The converse of Gather: combines updates[i] into the element of `target` that
// Gather would read. kReplace takes u8 to u64, and the update that comes last
// in row-major order wins. The others take a wide dtype, in any fixed order.
struct ScatterKernel {
  Dims shape;
  std::vector<IndexedAxis> axes;
  Combine combine;
  Operand updates;
  std::vector<Operand> indices;
  Operand target;
};

// The inclusive running sum, product, minimum or maximum of a wide dtype along
// the last axis of `shape`, which is present even if its extent is 1.
struct ScanKernel {
  Dims shape;
  Reduction reduction;
  Operand input;
  Operand output;
};

// Sorts a wide dtype along the last axis of `shape`, as for Scan. NaN is the
// largest value and the two zeros are equal. With `gives_indices` the output is
// the i64 permutation, in which equal elements keep their order, also when
// descending.
struct SortKernel {
  Dims shape;
  bool descending;
  bool gives_indices;
  Operand input;
  Operand output;
  // If set, only so many elements at the start of each row of the output will
  // be read, at least one, and the others may be left with any value.
  std::optional<int64_t> leading = {};
};

// The kernels below are optional: see Feature. Their operands share one
// float dtype unless a Feature says otherwise, f16 and bf16 are computed in
// f32, and an operand that is given no Operand is dense and row-major.

// Softmax, or its logarithm, of each row. Binds the input and the output. A row
// that holds NaN or +inf, or only -inf, gives NaN throughout.
struct SoftmaxKernel {
  DType dtype;
  int64_t rows, columns;
  bool logarithm;
};

// (x - mean) / sqrt(variance + epsilon) * scale + bias for each row, where the
// mean counts as 0 unless `centered`. Binds the input, scale[columns] and
// bias[columns] where present, and the output.
struct NormalizeKernel {
  DType dtype;
  int64_t rows, columns;
  double epsilon;
  bool centered, has_scale, has_bias;
};

// Cross-correlation over 1 to 3 spatial axes, with zero padding. Binds
// input[batch, groups * in_channels, input_size...], weights[groups *
// out_channels, in_channels, window...], the epilogue's inputs, and the dense
// output[batch, groups * out_channels, output_size...]. The epilogue's inputs
// have strides for all of those axes. With 32 or more in_channels a backend may
// transform its operands, as Winograd's method does. With fewer, whole numbers
// sum exactly as long as their products' magnitudes would.
struct ConvolutionKernel {
  DType dtype;
  int64_t batch, groups;
  int64_t in_channels, out_channels;  // Of one group.
  Dims input_size, window, output_size;
  Dims stride, dilation, padding_before;
  Epilogue epilogue;
  std::optional<Binding> constant_weights;  // As MatMulKernel::constant_b.

  // `dtype` is then the input's, i8 or u8, and the sums are exact i32, which
  // wrap. Zero points are subtracted before the padding is added. They have the
  // dtype of their operand, and are bound right after the weights.
  struct Bytes {
    DType weights_dtype;    // i8 or u8.
    bool has_input_zero;    // One element.
    bool has_weights_zero;  // [groups * out_channels]
  };
  std::optional<Bytes> bytes = {};
};

// softmax(scale * query * key^T + mask) * value. With `causal`, query i sees
// keys 0 to i + causal_offset. A query whose scores are all -inf gives zeros.
// Binds the output last.
struct AttentionKernel {
  Dims batch;
  int64_t queries, keys, key_size, value_size;
  double scale;
  bool causal;
  Operand query;                // [batch, queries, key_size]
  Operand key;                  // [batch, keys, key_size]
  Operand value;                // [batch, keys, value_size]
  std::optional<Operand> mask;  // [batch, queries, keys]
  Operand output;               // [batch, queries, value_size]
  // i32 [batch], from 0 to `keys`: later keys and values must not be read.
  std::optional<Operand> key_length = {};
  // i32 [batch], from -queries to `keys`. Without it the offset is 0.
  std::optional<Operand> causal_offset = {};
  bool nan_if_unseen = false;  // NaN in place of those zeros.
  // Whether a mask that is at most its dtype's lowest finite value replaces
  // the score, whatever that is.
  bool lowest_replaces = false;
};

struct Routine;

// Work whose code comes with the library that asks for it: see routine.h. Binds
// the inputs and then the outputs. No axes are dropped or merged.
struct RoutineKernel {
  struct Array {
    DType dtype;
    Dims shape;
    Dims strides;
  };

  const Routine* routine;
  Dims attributes;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

// Later releases may add optional kernels, so a backend that visits this needs
// a catch-all to compile.
using Kernel = std::variant<MapKernel, ReduceKernel, MatMulKernel, GatherKernel,
                            ScatterKernel, ScanKernel, SortKernel,
                            SoftmaxKernel, NormalizeKernel, ConvolutionKernel,
                            AttentionKernel, RoutineKernel>;

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_KERNEL_H_
