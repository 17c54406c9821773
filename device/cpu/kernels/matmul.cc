// Chooses how a product reads `b`, from its shape and strides.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/product.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

// A `b` within this span stays in L1, packed or not.
constexpr int64_t kSmallBytes = 16 << 10;
// With so few rows or columns, packing would cost more than it saves.
constexpr int64_t kSkinny = kGemmTileRows;
// How many rows of an unpacked `b` stream from memory at once.
constexpr int64_t kStreamedDepth = 8;
constexpr int64_t kDotDepth = 4096;
constexpr int64_t kMinDotDepth = 32;

class MatMul final : public Product {
 public:
  MatMul(DType dtype, Context& context) : Product(dtype, context) {}
  ~MatMul() override {
    if (packed_.data != nullptr) context().memory().Give(packed_);
  }

  absl::Status Plan(const backend::MatMulKernel& kernel) {
    Problem problem = Describe(kernel);
    ChooseMethod(problem);
    const size_t m_axis = kernel.batch.size();
    const Dims& strides = problem.streams[1].strides;
    const bool prepacks =
        method_ == Method::kPacked && kernel.constant_b &&
        !problem.b_is_bound_first &&
        std::count(strides.begin(), strides.begin() + m_axis, 0) == m_axis;
    if (prepacks) {
      Stream& column = problem.streams.emplace_back(
          Stream{DType::kI64, Dims(m_axis + 2), /*is_position=*/true});
      column.strides.back() = 1;
      column_stream_ = problem.streams.size() - 1;
    }
    STRIDA_RETURN_IF_ERROR(Product::Plan(problem, kernel.epilogue));
    return prepacks ? Prepack(AddressOf(Data(*kernel.constant_b)), problem)
                    : absl::OkStatus();
  }

 private:
  enum class Method : uint8_t { kPacked, kPrepacked, kInPlace, kDot };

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
        kernel.n <= kSkinny
            ? kernel.m > 4 * kSkinny && kernel.a.strides[m_axis] == 1
            : kernel.m > kSkinny && output[m_axis] == 1 && output[n_axis] != 1;
    if (transposes) {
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
    problem.max_depth = PackedDepth();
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
               (is_small || problem.m <= kSkinny)) {
      method_ = Method::kInPlace;
      problem.packs_b = false;
      if (!is_small) problem.max_depth = kStreamedDepth;
    }
  }

  absl::Status Prepack(Address b, const Problem& problem) {
    padded_columns_ = packer().PanelElements(1, problem.n);
    const int64_t bytes = problem.k * padded_columns_ * packer().size();
    packed_ = context().memory().Take(bytes);
    if (packed_.data == nullptr) return OutOfMemory(bytes);
    const int64_t width = packer().gemm().panel_width;
    const int64_t panels = padded_columns_ / width;
    const Job job{CeilDiv(problem.k, depth_step()) * panels,
                  static_cast<double>(bytes) / 8,
                  packer().ScratchBytes(depth_step() * width)};
    method_ = Method::kPrepacked;
    return context().Run(job, [&](int64_t i, int64_t end, std::byte* scratch) {
      for (; i < end; ++i) {
        const int64_t depth = i / panels * depth_step();
        const int64_t column = i % panels * width;
        const int64_t k = std::min(depth_step(), problem.k - depth);
        const int64_t offset = depth * depth_stride_ + column * column_stride_;
        packer().Pack({b + offset * packer().source_size(), depth_stride_,
                       column_stride_},
                      k, std::min(width, problem.n - column), scratch);
        std::memcpy(Prepacked(depth, k, column), scratch,
                    k * width * packer().size());
      }
    });
  }

  std::byte* Prepacked(int64_t depth, int64_t k, int64_t column) const {
    return packed_.data +
           (depth * padded_columns_ + column * k) * packer().size();
  }

  Right LoadRight(const Pass& pass) const override {
    const int64_t size = packer().source_size();
    const Address b = pass.addresses[1] + pass.depth * depth_stride_ * size;
    switch (method_) {
      case Method::kPrepacked:
        return Panels(
            Prepacked(pass.depth, pass.k, pass.addresses[column_stream_]),
            pass.k);
      case Method::kDot:
        if (packer().IsReady(depth_stride_)) return {At(b), column_stride_, 0};
        packer().Stage({b, column_stride_, depth_stride_}, pass.n, pass.k,
                       pass.scratch);
        return {pass.scratch, packer().Pitch(pass.k), 0};
      case Method::kInPlace: {
        const int64_t width = packer().gemm().panel_width;
        const int64_t rest = pass.n % width;
        if (rest == 0) return {At(b), depth_stride_, width};
        packer().Pack({b + (pass.n - rest) * size, depth_stride_, 1}, pass.k,
                      rest, pass.scratch);
        return {At(b), depth_stride_, width, pass.scratch};
      }
      default:
        packer().Pack({b, depth_stride_, column_stride_}, pass.k, pass.n,
                      pass.scratch);
        return Panels(pass.scratch, pass.k);
    }
  }

  Method method_ = Method::kPacked;
  int64_t depth_stride_ = 0;  // Of `b`.
  int64_t column_stride_ = 0;
  Memory::Block packed_;
  int64_t padded_columns_ = 0;
  size_t column_stream_ = 0;
};

}  // namespace

KernelOr Prepare(const backend::MatMulKernel& kernel, Context& context) {
  auto product = std::make_unique<MatMul>(kernel.a.dtype, context);
  STRIDA_RETURN_IF_ERROR(product->Plan(kernel));
  return product;
}

}  // namespace strida::internal::cpu
