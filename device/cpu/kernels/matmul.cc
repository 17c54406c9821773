// Chooses how a product reads `b`, from its shape and strides.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packed_matrix.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/product.h"
#include "strida/device/cpu/kernels/tiny_products.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

// A `b` within this span stays in L1, packed or not.
constexpr int64_t kSmallBytes = 16 << 10;
// With so few rows or columns, packing would cost more than it saves.
constexpr int64_t kSkinny = kGemmTileRows;
// With so few rows, waiting for `b` from memory would take much of the time.
constexpr int64_t kFewRows = 256;
// How many rows of an unpacked `b` stream from memory at once.
constexpr int64_t kStreamedDepth = 8;
// The same for a narrow `b`, which is packed in L1, in bytes of a column.
constexpr int64_t kStreamedNarrowBytes = 16;
// Each element of `a` is then used once, and is best read in long runs. Still
// longer ones would cost accuracy.
constexpr int64_t kOnePanelDepth = 512;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kMinDotDepth = 32;
// With so many rows, widening a block of tiles once costs less than widening it
// in registers for each strip.
constexpr int64_t kRowsToWidenTiles = 8 * kGemmTileRows;

bool IsNarrow(DType dtype) { return SizeOf(dtype) < 4; }

// As Packer::PackedDepth, for panels in such runs. Their sums often cannot wait
// in the output, so a second pass costs more.
int64_t PassDepth(int64_t k, int64_t run) {
  if (run == 1) return Packer::PackedDepth(k);
  return k <= 512 * run ? k : 384 * run;
}

// A product with the sides that it is computed with.
struct Sides {
  Product::Problem problem;
  int64_t depth_stride;  // Of `b`.
  bool has_float_tiles;  // Whether `b` lies in tiles that are shaped as f32's.
};

// Whether the product's transpose suits its strides or its dtypes better.
bool Transposes(const backend::MatMulKernel& kernel) {
  const size_t m_axis = kernel.batch.size();
  const Dims& output = kernel.output.strides;
  if (kernel.b_tiles) return false;
  if (kernel.n > 2 * kSkinny) {
    return kernel.m > kSkinny && output[m_axis] == 1 && output[m_axis + 1] != 1;
  }
  // Only `b` can be read as it is stored.
  if (IsNarrow(kernel.a.dtype) && kernel.m > kernel.n) return true;
  return kernel.m > 4 * kSkinny && kernel.a.strides[m_axis] == 1;
}

Sides Describe(const backend::MatMulKernel& kernel) {
  const size_t m_axis = kernel.batch.size();
  const size_t n_axis = m_axis + 1;
  Product::Problem problem{.batch = kernel.batch,
                           .m = kernel.m,
                           .n = kernel.n,
                           .k = kernel.k,
                           .has_a_zero = kernel.a_zero.has_value(),
                           .has_b_zero = kernel.b_zero.has_value()};
  auto& streams = problem.streams;
  streams = StreamsOf(kernel.epilogue.program, kernel.epilogue.inputs);
  if (kernel.b_zero) streams.insert(streams.begin(), StreamOf(*kernel.b_zero));
  if (kernel.a_zero) streams.insert(streams.begin(), StreamOf(*kernel.a_zero));
  streams.insert(streams.begin(), {StreamOf(kernel.a), StreamOf(kernel.b)});
  streams.push_back(StreamOf(kernel.output));
  problem.a_depth_stride = std::exchange(streams[0].strides[n_axis], 0);
  int64_t depth_stride = std::exchange(streams[1].strides[m_axis], 0);
  if (Transposes(kernel)) {
    problem.b_is_bound_first = true;
    std::swap(problem.m, problem.n);
    std::swap(problem.a_depth_stride, depth_stride);
    std::swap(problem.has_a_zero, problem.has_b_zero);
    std::swap(streams[0], streams[1]);
    if (kernel.a_zero && kernel.b_zero) std::swap(streams[2], streams[3]);
    for (Stream& stream : streams) {
      std::swap(stream.strides[m_axis], stream.strides[n_axis]);
    }
  }
  return {
      std::move(problem), depth_stride,
      kernel.b_tiles && kernel.b_tiles->run == 1 && IsFloat(kernel.b.dtype)};
}

// The loops that read `b` as it is stored, unless it is better widened.
const NarrowGemm* ChooseNarrowGemm(const Sides& sides,
                                   const Routines& routines) {
  const Product::Problem& problem = sides.problem;
  if (sides.has_float_tiles && problem.m >= kRowsToWidenTiles) return nullptr;
  const DType b = problem.streams[1].dtype;
  if (IsFloat(b) && problem.n <= kSkinny && problem.m > problem.n) {
    return nullptr;
  }
  return FindNarrowGemm(problem.streams[0].dtype, b, routines);
}

class MatMul final : public Product {
 public:
  MatMul(const Sides& sides, Context& context)
      : Product(sides.problem.streams[0].dtype, sides.problem.streams[1].dtype,
                ChooseNarrowGemm(sides, context.routines()), context),
        depth_stride_(sides.depth_stride),
        column_stride_(sides.problem.n == 1
                           ? 1
                           : sides.problem.streams[1].strides.back()) {}

  absl::Status Plan(Problem& problem, const backend::MatMulKernel& kernel) {
    if (kernel.b_tiles) return PlanTiled(problem, kernel);
    const size_t m_axis = kernel.batch.size();
    const Dims& strides = problem.streams[1].strides;
    const bool may_prepack =
        kernel.constant_b && !problem.b_is_bound_first && !packer().widens() &&
        std::count(strides.begin(), strides.begin() + m_axis, 0) == m_axis;
    // Floats round alike whether `b` is constant or not.
    ChooseMethod(problem, may_prepack && IsInteger(packer().dtype()));
    const bool prepacks = method_ == Method::kPacked && may_prepack;
    problem.fetches_b =
        prepacks || (method_ == Method::kPacked && problem.m <= kFewRows &&
                     (depth_stride_ == 1 || column_stride_ == 1));
    STRIDA_RETURN_IF_ERROR(Product::Plan(problem, kernel.epilogue));
    if (!prepacks) return absl::OkStatus();
    packed_ = layout_.emplace(packer(), problem.k, problem.n, depth_step())
                  .Share(*kernel.constant_b->buffer,
                         {AddressOf(Data(*kernel.constant_b)), depth_stride_,
                          column_stride_},
                         context());
    if (packed_ != nullptr) method_ = Method::kPrepacked;
    return absl::OkStatus();
  }

 private:
  enum class Method : uint8_t {
    kPacked,
    kStreamed,  // Packed a few rows at a time.
    kPrepacked,
    kTiled,
    kInPlace,
    kDot,
  };

  // Its tiles are the panels of each pass, so `b` is read where it lies.
  absl::Status PlanTiled(Problem& problem,
                         const backend::MatMulKernel& kernel) {
    method_ = Method::kTiled;
    problem.b_lies_ready = true;
    problem.max_depth = PassDepth(problem.k, packer().run());
    // One strip reads them only once, so its block need not fit in a cache.
    problem.packs_b = problem.fetches_b = problem.m > kSkinny;
    STRIDA_RETURN_IF_ERROR(Product::Plan(problem, kernel.epilogue));
    const DType b = kernel.b.dtype;
    const Routines& routines = context().routines();
    layout_.emplace(
        packer().widens()
            ? Packer(b, b, *FindNarrowGemm(b, b, routines), routines)
            : packer(),
        RoundUp(problem.k, depth_step()), problem.n, depth_step());
    return absl::OkStatus();
  }

  void ChooseMethod(Problem& problem, bool is_packed_once) {
    const int64_t width = packer().gemm().panel_width;
    const int64_t run = packer().run();
    problem.max_depth =
        problem.n <= width ? kOnePanelDepth * run : PassDepth(problem.k, run);
    const bool is_thin = problem.n < width && depth_stride_ == problem.n;
    problem.packs_b = true;
    const bool is_small =
        problem.k * std::abs(depth_stride_) * packer().size() <= kSmallBytes;
    const bool has_few_rows = problem.m <= 2 * kSkinny;
    const bool is_narrow = IsNarrow(packer().dtype());
    const bool packing_costs_more =
        problem.m <= kSkinny || (is_narrow && has_few_rows && !is_packed_once);
    if (problem.k >= kMinDotDepth &&
        (problem.n <= kSkinny || (packing_costs_more && depth_stride_ == 1))) {
      method_ = Method::kDot;
      problem.uses_dot = true;
      problem.packs_b = !packer().IsReady(depth_stride_);
      if (problem.n <= kSkinny ? a_packer().IsReady(problem.a_depth_stride)
                               : packer().IsReady(1)) {
        problem.max_depth = kDotDepth;
      }
    } else if (!packer().IsReady(column_stride_)) {
      return;
    } else if (is_narrow) {
      if (has_few_rows && !is_small && !is_packed_once && problem.n > width) {
        method_ = Method::kStreamed;
        problem.max_depth = kStreamedNarrowBytes / packer().size();
      }
    } else if (is_small || is_thin || has_few_rows) {
      method_ = Method::kInPlace;
      problem.packs_b = false;
      if (!is_small && !is_thin) problem.max_depth = kStreamedDepth;
    }
  }

  // What the pass after this one packs, if `b` is its first element.
  Runs Upcoming(const Pass& pass, Address b) const {
    const int64_t size = packer().source_size();
    int64_t k = problem().k - pass.depth - pass.k;
    int64_t n = pass.n;
    if (k != 0) {
      b += pass.k * depth_stride_ * size;
    } else {
      b += (pass.n * column_stride_ - pass.depth * depth_stride_) * size;
      k = problem().k;
      n = std::min(n, problem().n - pass.column - pass.n);
    }
    if (!problem().fetches_b || n == 0) return {};
    k = std::min(k, depth_step());
    const auto first = static_cast<uintptr_t>(b);
    if (column_stride_ == 1) return {first, depth_stride_ * size, k, n * size};
    return {first, column_stride_ * size, n, k * size};
  }

  Right LoadRight(const Pass& pass) const override {
    const int64_t size = packer().source_size();
    const Address b = pass.addresses[1] + pass.depth * depth_stride_ * size;
    switch (method_) {
      case Method::kPrepacked:
        return Panels(
            packed_.get() + layout_->Offset(pass.depth, pass.column), pass.k,
            layout_->Upcoming(packed_.get(), pass.depth, pass.column, pass.n));
      case Method::kTiled: {
        const std::byte* tiles = At(pass.addresses[1]);
        const std::byte* block =
            tiles + layout_->Offset(pass.depth, pass.column);
        if (packer().widens()) {
          packer().Widen(block, packer().PanelElements(depth_step(), pass.n),
                         pass.scratch);
          block = pass.scratch;
        }
        return Panels(
            block, depth_step(),
            layout_->Upcoming(tiles, pass.depth, pass.column, pass.n));
      }
      case Method::kDot:
        if (packer().IsReady(depth_stride_)) return {At(b), column_stride_, 0};
        packer().Stage({b, column_stride_, depth_stride_}, pass.n, pass.k,
                       pass.scratch);
        return {pass.scratch, packer().Pitch(pass.k), 0};
      case Method::kInPlace: {
        const int64_t width = packer().gemm().panel_width;
        const int64_t rest = pass.n % width;
        // A dense `b` may be read past a row's end, as far as it has more rows.
        const bool reads_on =
            depth_stride_ == problem().n &&
            (problem().k - pass.depth - pass.k) * depth_stride_ >= width;
        if (rest == 0 || reads_on) return {At(b), depth_stride_, width};
        packer().Pack({b + (pass.n - rest) * size, depth_stride_, 1}, pass.k,
                      rest, pass.scratch);
        return {At(b), depth_stride_, width, pass.scratch};
      }
      default:
        packer().Pack({b, depth_stride_, column_stride_}, pass.k, pass.n,
                      pass.scratch);
        return Panels(pass.scratch, pass.k, Upcoming(pass, b));
    }
  }

  Method method_ = Method::kPacked;
  const int64_t depth_stride_;  // Of `b`.
  const int64_t column_stride_;
  std::optional<PackedMatrix> layout_;
  WeightCache::Copy packed_;
};

}  // namespace

std::optional<backend::Tiles> MatMulTiles(DType dtype, int64_t k, int64_t n,
                                          const Routines& routines) {
  const NarrowGemm* narrow = FindNarrowGemm(dtype, dtype, routines);
  if (narrow == nullptr && dtype != DType::kF32 && dtype != DType::kF64) {
    return std::nullopt;
  }
  const int64_t run = narrow != nullptr ? narrow->run : 1;
  const int64_t width =
      (narrow != nullptr ? narrow->gemm : routines.gemm[dtype]).panel_width;
  if (n < 2 * width || k * n * SizeOf(dtype) <= kSmallBytes)
    return std::nullopt;
  const int64_t rows = Packer::DepthStep(k, PassDepth(k, run));
  return backend::Tiles{RoundUp(rows, run), width, run};
}

bool SupportsMatMul(const backend::MatMulKernel& kernel,
                    const Routines& routines) {
  const DType a = kernel.a.dtype;
  const DType b = kernel.b.dtype;
  if (kernel.b_tiles) {
    return kernel.b_tiles == MatMulTiles(b, kernel.k, kernel.n, routines);
  }
  if (a == b && SizeOf(b) > 1) return true;
  // These are better widened first.
  if (HasTinyRows(kernel)) return false;
  return SizeOf(b) > 1 || FindNarrowGemm(a, b, routines) != nullptr;
}

KernelOr Prepare(const backend::MatMulKernel& kernel, Context& context) {
  if (!kernel.b_tiles && AreTinyProducts(kernel))
    return PrepareTinyProducts(kernel, context);
  Sides sides = Describe(kernel);
  auto product = std::make_unique<MatMul>(sides, context);
  STRIDA_RETURN_IF_ERROR(product->Plan(sides.problem, kernel));
  return product;
}

}  // namespace strida::internal::cpu
