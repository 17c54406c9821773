#include "strida/tensor/linalg/host/batch.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

// A group of lanes stays in L1, unless one vector's worth is too much.
constexpr int64_t kGroupBytes = 16 << 10;
constexpr int64_t kMaxGroup = 128;
// The least for which threads share one matrix.
constexpr double kSharedNanoseconds = 40'000;

using Pointers = absl::Span<std::byte* const>;

// One of the kernel's real arrays. Strides count elements.
struct Part {
  bool operator==(const Part&) const = default;

  Dims batch_strides;
  int64_t row_stride, column_stride;
};

struct Operand : Arguments::Array {
  bool is_output;
  int pointer;  // Of its first Part.
  int parts;
  int64_t part_size;
};

class BatchRoutine final : public backend::HostRoutine {
 public:
  BatchRoutine(const backend::RoutineKernel& kernel, backend::Host& host,
               const BatchMethod& method)
      : host_(host), method_(method), arguments_(kernel) {
    AddOperands(kernel.inputs, arguments_.inputs, /*is_output=*/false);
    AddOperands(kernel.outputs, arguments_.outputs, /*is_output=*/true);
    MergeBatchAxes();
    if (method.in_lanes == nullptr) return;
    int64_t bytes = 0;
    for (const Operand& operand : operands_) {
      bytes += operand.rows * operand.columns * SizeOf(operand.dtype);
    }
    const int64_t line = 64 / operands_[0].part_size;
    group_ = RoundUp(
        std::clamp<int64_t>(std::min(kGroupBytes / bytes, arguments_.count()),
                            1, kMaxGroup),
        line);
  }

  absl::Status Run(Pointers pointers) const override {
    const int64_t count = arguments_.count(), groups = CeilDiv(count, group_);
    const double nanoseconds = method_.nanoseconds * static_cast<double>(count);
    const bool shares_matrices = SharesMatrices();
    std::mutex mutex;
    int64_t failed_at = groups;
    absl::Status failure;
    const auto run = [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
      absl::Status status;
      const absl::Status lent =
          Workspace::Lend(host_, shares_matrices, [&](Workspace& workspace) {
            for (int64_t i = begin; i < end && status.ok() && workspace.ok();
                 ++i) {
              status = method_.in_lanes != nullptr
                           ? RunGroup(pointers, i * group_, workspace)
                           : RunOne(pointers, i, workspace);
            }
          });
      if (!lent.ok()) status = Annotate(arguments_.name, lent);
      if (status.ok()) return;
      const std::scoped_lock lock(mutex);
      if (begin > failed_at) return;
      failed_at = begin;
      failure = std::move(status);
    };
    if (shares_matrices || groups == 1) {
      run(0, groups, nullptr);
    } else {
      STRIDA_RETURN_IF_ERROR(host_.Run({groups, nanoseconds}, run));
    }
    return failure;
  }

 private:
  // Whether the threads end sooner by taking each matrix together. How many one
  // can keep busy grows with its side, and they then lose some time.
  bool SharesMatrices() const {
    const int64_t count = arguments_.count(), threads = host_.num_threads();
    if (method_.in_lanes != nullptr || method_.nanoseconds < kSharedNanoseconds)
      return false;
    const double speed =
        0.75 *
        std::min(static_cast<double>(threads),
                 2 * std::cbrt(method_.nanoseconds / kSharedNanoseconds));
    return static_cast<double>(count) <
           speed * static_cast<double>(CeilDiv(count, threads));
  }

  void AddOperands(absl::Span<const backend::RoutineKernel::Array> parts,
                   absl::Span<const Arguments::Array> arrays, bool is_output) {
    for (const Arguments::Array& array : arrays) {
      operands_.push_back(
          {array, is_output, static_cast<int>(parts_.size()) + array.first,
           IsComplex(array.dtype) ? 2 : 1, SizeOf(PartDType(array.dtype))});
    }
    const int64_t rank = std::ssize(arguments_.batch);
    for (const backend::RoutineKernel::Array& part : parts) {
      const Dims& strides = part.strides;
      const int64_t axes = std::ssize(strides) - rank;
      parts_.push_back({Dims(strides.begin(), strides.begin() + rank),
                        axes == 2 ? strides[rank] : 0,
                        axes > 0 ? strides.back() : 0});
    }
  }

  // Leaves at least one axis, innermost first.
  void MergeBatchAxes() {
    std::vector<Dims> merged(parts_.size());
    for (int64_t axis = std::ssize(arguments_.batch) - 1; axis >= 0; --axis) {
      const int64_t extent = arguments_.batch[axis];
      if (extent == 1) continue;
      bool merges = !extents_.empty();
      for (size_t i = 0; merges && i < parts_.size(); ++i) {
        merges =
            parts_[i].batch_strides[axis] == merged[i].back() * extents_.back();
      }
      if (merges) {
        extents_.back() *= extent;
        continue;
      }
      extents_.push_back(extent);
      for (size_t i = 0; i < parts_.size(); ++i) {
        merged[i].push_back(parts_[i].batch_strides[axis]);
      }
    }
    if (extents_.empty()) extents_ = {1};
    for (size_t i = 0; i < parts_.size(); ++i) {
      merged[i].resize(extents_.size());
      parts_[i].batch_strides = merged[i];
    }
  }

  // R has the size of the operand's parts.
  template <typename R>
  Matrix<R> PartAt(Pointers pointers, const Operand& operand, int part,
                   int64_t index) const {
    const Part& layout = parts_[operand.pointer + part];
    int64_t offset = 0;
    for (size_t axis = 0; axis + 1 < extents_.size(); ++axis) {
      offset += index % extents_[axis] * layout.batch_strides[axis];
      index /= extents_[axis];
    }
    offset += index * layout.batch_strides.back();
    return {reinterpret_cast<R*>(pointers[operand.pointer + part]) + offset,
            operand.rows, operand.columns,
            operand.rows == 1 ? 0 : layout.row_stride,
            operand.columns == 1 ? 0 : layout.column_stride};
  }

  // Between the two parts of a complex operand and a copy that joins them.
  template <typename R>
  void MoveParts(Pointers pointers, const Operand& operand, int64_t index,
                 const Problem::Place& place, Workspace& workspace) const {
    for (int part = 0; part < 2; ++part) {
      const Matrix<R> apart = PartAt<R>(pointers, operand, part, index);
      const Matrix<R> joined = {static_cast<R*>(place.data) + part,
                                operand.rows, operand.columns,
                                2 * place.row_stride, 2};
      operand.is_output ? Copy(joined, apart, workspace)
                        : Copy(apart, joined, workspace);
    }
  }

  // Returns whether `place` is a copy.
  template <typename R>
  bool Locate(Pointers pointers, const Operand& operand, int64_t index,
              Problem::Place& place, Scope& scope) const {
    const Matrix<R> real = PartAt<R>(pointers, operand, 0, index);
    place = {real.data, real.row_stride / operand.parts,
             real.column_stride / operand.parts};
    if (operand.parts == 1) return false;
    const Matrix<R> imag = PartAt<R>(pointers, operand, 1, index);
    if (imag.data == real.data + 1 && imag.row_stride == real.row_stride &&
        imag.column_stride == real.column_stride && real.row_stride % 2 == 0 &&
        real.column_stride % 2 == 0) {
      return false;
    }
    const auto copy = scope.RowMajor<std::complex<R>>(real.rows, real.columns);
    place = {copy.data, copy.row_stride, 1};
    return true;
  }

  absl::Status RunOne(Pointers pointers, int64_t index,
                      Workspace& workspace) const {
    Scope scope(workspace);
    Problem problem = {arguments_, index};
    absl::InlinedVector<size_t, 6> copied;
    for (const Operand& operand : operands_) {
      Problem::Place& place = problem.places.emplace_back();
      if (operand.part_size == sizeof(float)
              ? Locate<float>(pointers, operand, index, place, scope)
              : Locate<double>(pointers, operand, index, place, scope)) {
        copied.push_back(problem.places.size() - 1);
      }
    }
    const auto move = [&](bool outputs) {
      for (const size_t i : copied) {
        if (operands_[i].is_output != outputs) continue;
        (this->*(operands_[i].part_size == sizeof(float)
                     ? &BatchRoutine::MoveParts<float>
                     : &BatchRoutine::MoveParts<double>))(
            pointers, operands_[i], index, problem.places[i], workspace);
      }
    };
    if (!scope.ok()) return absl::OkStatus();
    move(/*outputs=*/false);
    STRIDA_RETURN_IF_ERROR(method_.each(problem, workspace));
    move(/*outputs=*/true);
    return absl::OkStatus();
  }

  // Transposes between an operand and its lanes, for each run of matrices that
  // are evenly spaced.
  template <typename R>
  void MoveLanes(Pointers pointers, const Operand& operand,
                 const LaneProblem& problem, void* place,
                 Workspace& workspace) const {
    R* lanes = static_cast<R*>(place);
    if (!operand.is_output && problem.count < problem.width) {
      std::fill_n(
          lanes, operand.rows * operand.columns * operand.parts * problem.width,
          R{0});
    }
    for (int64_t lane = 0, run = 0; lane < problem.count; lane += run) {
      const int64_t index = problem.first + lane;
      run = std::min(problem.count - lane, extents_[0] - index % extents_[0]);
      // Dense rows of complex numbers are moved as longer real ones.
      const Matrix<R> real = PartAt<R>(pointers, operand, 0, index);
      const bool is_joined =
          operand.parts == 2 && real.column_stride == 2 &&
          parts_[operand.pointer] == parts_[operand.pointer + 1] &&
          pointers[operand.pointer] + sizeof(R) ==
              pointers[operand.pointer + 1];
      const int parts = is_joined ? 1 : operand.parts;
      const int64_t pitch = parts * problem.width;
      for (int part = 0; part < parts; ++part) {
        Matrix<R> x = PartAt<R>(pointers, operand, part, index);
        if (is_joined) x = {x.data, x.rows, 2 * x.columns, x.row_stride, 1};
        if (x.columns == 1) x = x.Transposed();
        if (x.row_stride == x.columns * x.column_stride) {
          x = {x.data, 1, x.rows * x.columns, 0, x.column_stride};
        }
        const int64_t step = parts_[operand.pointer + part].batch_strides[0];
        R* start = lanes + part * problem.width + lane;
        for (int64_t i = 0; i < x.rows; ++i) {
          const Matrix<R> apart = {&x(i, 0), run, x.columns, step,
                                   x.column_stride};
          const Matrix<R> beside = {start + i * x.columns * pitch, run,
                                    x.columns, 1, pitch};
          operand.is_output ? Copy(beside, apart, workspace)
                            : Copy(apart, beside, workspace);
        }
      }
    }
  }

  absl::Status RunGroup(Pointers pointers, int64_t first,
                        Workspace& workspace) const {
    Scope scope(workspace);
    LaneProblem problem = {arguments_, first,
                           std::min(group_, arguments_.count() - first),
                           group_};
    for (const Operand& operand : operands_) {
      problem.places.push_back(scope.Array<std::byte>(
          operand.rows * operand.columns * SizeOf(operand.dtype) * group_));
    }
    const auto move = [&](bool outputs) {
      for (size_t i = 0; i < operands_.size(); ++i) {
        if (operands_[i].is_output != outputs) continue;
        (this->*(operands_[i].part_size == sizeof(float)
                     ? &BatchRoutine::MoveLanes<float>
                     : &BatchRoutine::MoveLanes<double>))(
            pointers, operands_[i], problem, problem.places[i], workspace);
      }
    };
    if (!scope.ok()) return absl::OkStatus();
    move(/*outputs=*/false);
    STRIDA_RETURN_IF_ERROR(method_.in_lanes(problem, workspace));
    move(/*outputs=*/true);
    return absl::OkStatus();
  }

  backend::Host& host_;
  BatchMethod method_;
  Arguments arguments_;
  std::vector<Operand> operands_;
  std::vector<Part> parts_;
  Dims extents_;       // Of the batch, once its axes are merged.
  int64_t group_ = 1;  // How many matrices are taken together.
};

}  // namespace

std::unique_ptr<backend::HostRoutine> NewBatchRoutine(
    const backend::RoutineKernel& kernel, backend::Host& host,
    const BatchMethod& method) {
  return std::make_unique<BatchRoutine>(kernel, host, method);
}

}  // namespace strida::internal::linalg
