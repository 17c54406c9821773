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
// Each element of `a` is then used once, and is best read in long runs. Still
// longer ones would cost accuracy.
constexpr int64_t kOnePanelDepth = 512;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kMinDotDepth = 32;

class MatMul final : public Product {
 public:
  MatMul(DType dtype, Context& context) : Product(dtype, context) {}

  absl::Status Plan(const backend::MatMulKernel& kernel) {
    Problem problem = Describe(kernel);
    if (kernel.b_tiles) return PlanTiled(problem, kernel);
    ChooseMethod(problem);
    const size_t m_axis = kernel.batch.size();
    const Dims& strides = problem.streams[1].strides;
    const bool prepacks =
        method_ == Method::kPacked && kernel.constant_b &&
        !problem.b_is_bound_first &&
        std::count(strides.begin(), strides.begin() + m_axis, 0) == m_axis;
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
  enum class Method : uint8_t { kPacked, kPrepacked, kTiled, kInPlace, kDot };

  // Its tiles are the panels of each pass, so `b` is read where it lies.
  absl::Status PlanTiled(Problem& problem,
                         const backend::MatMulKernel& kernel) {
    method_ = Method::kTiled;
    problem.max_depth = Packer::PackedDepth(problem.k);
    problem.packs_b = problem.fetches_b = true;
    STRIDA_RETURN_IF_ERROR(Product::Plan(problem, kernel.epilogue));
    layout_.emplace(packer(), RoundUp(problem.k, depth_step()), problem.n,
                    depth_step());
    return absl::OkStatus();
  }

  // The product, or its transpose where that suits the strides better.
  Problem Describe(const backend::MatMulKernel& kernel) {
    const size_t m_axis = kernel.batch.size();
    const size_t n_axis = m_axis + 1;
    Problem problem{
        .batch = kernel.batch, .m = kernel.m, .n = kernel.n, .k = kernel.k};
    auto& streams = problem.streams;
    streams = StreamsOf(kernel.epilogue.program, kernel.epilogue.inputs);
    streams.insert(streams.begin(), {StreamOf(kernel.a), StreamOf(kernel.b)});
    streams.push_back(StreamOf(kernel.output));
    problem.a_depth_stride = std::exchange(streams[0].strides[n_axis], 0);
    depth_stride_ = std::exchange(streams[1].strides[m_axis], 0);
    const Dims& output = kernel.output.strides;
    const bool transposes =
        kernel.n <= 2 * kSkinny
            ? kernel.m > 4 * kSkinny && kernel.a.strides[m_axis] == 1
            : kernel.m > kSkinny && output[m_axis] == 1 && output[n_axis] != 1;
    if (transposes && !kernel.b_tiles) {
      problem.b_is_bound_first = true;
      std::swap(problem.m, problem.n);
      std::swap(problem.a_depth_stride, depth_stride_);
      std::swap(streams[0], streams[1]);
      for (Stream& stream : streams) {
        std::swap(stream.strides[m_axis], stream.strides[n_axis]);
      }
    }
    column_stride_ = problem.n == 1 ? 1 : streams[1].strides[n_axis];
    return problem;
  }

  void ChooseMethod(Problem& problem) {
    const int64_t width = packer().gemm().panel_width;
    problem.max_depth =
        problem.n <= width ? kOnePanelDepth : Packer::PackedDepth(problem.k);
    const bool is_narrow = problem.n < width && depth_stride_ == problem.n;
    problem.packs_b = true;
    const bool is_small =
        problem.k * std::abs(depth_stride_) * packer().size() <= kSmallBytes;
    if (problem.k >= kMinDotDepth &&
        (problem.n <= kSkinny ||
         (problem.m <= kSkinny && depth_stride_ == 1))) {
      method_ = Method::kDot;
      problem.uses_dot = true;
      problem.packs_b = !packer().IsReady(depth_stride_);
      if (packer().IsReady(problem.n <= kSkinny ? problem.a_depth_stride : 1)) {
        problem.max_depth = kDotDepth;
      }
    } else if (packer().IsReady(column_stride_) &&
               (is_small || is_narrow || problem.m <= 2 * kSkinny)) {
      method_ = Method::kInPlace;
      problem.packs_b = false;
      if (!is_small && !is_narrow) problem.max_depth = kStreamedDepth;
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
        return Panels(
            tiles + layout_->Offset(pass.depth, pass.column), depth_step(),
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
  int64_t depth_stride_ = 0;  // Of `b`.
  int64_t column_stride_ = 0;
  std::optional<PackedMatrix> layout_;
  WeightCache::Copy packed_;
};

}  // namespace

std::optional<backend::Tiles> MatMulTiles(DType dtype, int64_t k, int64_t n,
                                          const Routines& routines) {
  if (dtype != DType::kF32 && dtype != DType::kF64) return std::nullopt;
  const int64_t width = routines.gemm[dtype].panel_width;
  if (n < 2 * width || k * n * SizeOf(dtype) <= kSmallBytes)
    return std::nullopt;
  return backend::Tiles{Packer::DepthStep(k, Packer::PackedDepth(k)), width};
}

bool SupportsMatMul(const backend::MatMulKernel& kernel,
                    const Routines& routines) {
  return kernel.a.dtype == kernel.b.dtype && SizeOf(kernel.a.dtype) > 1 &&
         kernel.b_tiles ==
             MatMulTiles(kernel.b.dtype, kernel.k, kernel.n, routines);
}

KernelOr Prepare(const backend::MatMulKernel& kernel, Context& context) {
  if (!kernel.b_tiles && AreTinyProducts(kernel))
    return PrepareTinyProducts(kernel, context);
  auto product = std::make_unique<MatMul>(kernel.a.dtype, context);
  STRIDA_RETURN_IF_ERROR(product->Plan(kernel));
  return product;
}

}  // namespace strida::internal::cpu
