#include "kernels.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "element.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace app {
namespace {

namespace backend = strida::backend;
using backend::Op;
using backend::Operand;
using backend::Reduction;
using strida::Dims;
using strida::DType;

// Steps the axes of `index` in [first, last) to their next position in `shape`.
// After the last one they are back at 0, and the result is false.
bool Next(Dims& index, const Dims& shape, size_t first, size_t last) {
  for (size_t axis = last; axis-- > first;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

int64_t Offset(const Operand& operand, const Dims& index) {
  return std::inner_product(operand.strides.begin(), operand.strides.end(),
                            index.begin(), int64_t{0});
}

Op OpOf(Reduction reduction) {
  if (reduction == Reduction::kSum) return Op::kAdd;
  if (reduction == Reduction::kProduct) return Op::kMultiply;
  return reduction == Reduction::kMinimum ? Op::kMinimum : Op::kMaximum;
}

Op OpOf(backend::Combine combine) {
  if (combine == backend::Combine::kAdd) return Op::kAdd;
  if (combine == backend::Combine::kMultiply) return Op::kMultiply;
  return combine == backend::Combine::kMinimum ? Op::kMinimum : Op::kMaximum;
}

// By halves, so that a sum's error grows with the logarithm of the count.
Element Fold(Op op, absl::Span<const Element> row) {
  if (row.size() == 1) return row[0];
  const size_t half = row.size() / 2;
  return Apply(op, Fold(op, row.first(half)), Fold(op, row.subspan(half)));
}

Element Reduce(Reduction reduction, absl::Span<const Element> row) {
  if (reduction < Reduction::kArgMinimum) return Fold(OpOf(reduction), row);
  const Element* best = std::find_if(row.begin(), row.end(), IsNan);
  if (best == row.end()) {
    best = reduction == Reduction::kArgMinimum
               ? std::min_element(row.begin(), row.end(), IsBefore)
               : std::max_element(row.begin(), row.end(), IsBefore);
  }
  return {DType::kI64, static_cast<uint64_t>(best - row.begin())};
}

// One launch. An operand's `slot` is its place among the bindings.
class Launch {
 public:
  Launch(absl::Span<const backend::Binding> bindings,
         absl::Span<const uint64_t> scalars)
      : bindings_(bindings), scalars_(scalars) {}

  absl::Status operator()(const backend::MapKernel& k) {
    Dims index(k.shape.size());
    do {
      Evaluate(k.program, k.inputs, 0, index);
      for (size_t i = 0; i < k.outputs.size(); ++i) {
        Store(k.inputs.size() + i, Offset(k.outputs[i], index),
              values_[k.program.results[i]]);
      }
    } while (Next(index, k.shape, 0, index.size()));
    return absl::OkStatus();
  }

  absl::Status operator()(const backend::ReduceKernel& k) {
    const size_t kept = k.shape.size() - k.num_reduced;
    Dims index(k.shape.size());
    do {
      std::vector<Element> row;
      do {
        row.push_back(Evaluate(k.program, k.inputs, 0, index));
      } while (Next(index, k.shape, kept, index.size()));
      Store(k.inputs.size(), Offset(k.output, index), Reduce(k.reduction, row));
    } while (Next(index, k.shape, 0, kept));
    return absl::OkStatus();
  }

  absl::Status operator()(const backend::MatMulKernel& k) {
    Dims shape = k.batch;
    shape.insert(shape.end(), {k.m, k.n});
    const size_t rows = k.batch.size();
    Dims index(shape.size());
    do {
      const int64_t a = Offset(k.a, index) - index.back() * k.a.strides.back();
      const int64_t b = Offset(k.b, index) - index[rows] * k.b.strides[rows];
      double real = 0;
      uint64_t whole = 0;
      for (int64_t i = 0; i < k.k; ++i) {
        const Element x = Load(0, k.a, a + i * k.a.strides.back());
        const Element y = Load(1, k.b, b + i * k.b.strides[rows]);
        if (IsFloat(x.dtype)) real += ToDouble(x) * ToDouble(y);
        whole += x.bits * y.bits;
      }
      const DType dtype = SizeOf(k.a.dtype) == 2 ? DType::kF32 : k.a.dtype;
      product_ = IsFloat(dtype) ? FromDouble(real, dtype)
                                : Cast({DType::kU64, whole}, dtype);
      Store(bindings_.size() - 1, Offset(k.output, index),
            Evaluate(k.epilogue.program, k.epilogue.inputs, 2, index));
    } while (Next(index, shape, 0, index.size()));
    return absl::OkStatus();
  }

  absl::Status operator()(const backend::GatherKernel& k) {
    Dims index(k.shape.size());
    do {
      const std::optional<int64_t> shift = Shift(k.axes, k.indices, index);
      if (!shift) return absl::OutOfRangeError("an index is out of range");
      Store(bindings_.size() - 1, Offset(k.output, index),
            Load(0, k.data, Offset(k.data, index) + *shift));
    } while (Next(index, k.shape, 0, index.size()));
    return absl::OkStatus();
  }

  absl::Status operator()(const backend::ScatterKernel& k) {
    const size_t target = bindings_.size() - 1;
    Dims index(k.shape.size());
    do {
      const std::optional<int64_t> shift = Shift(k.axes, k.indices, index);
      if (!shift) return absl::OutOfRangeError("an index is out of range");
      const int64_t offset = Offset(k.target, index) + *shift;
      Element value = Load(0, k.updates, Offset(k.updates, index));
      if (k.combine != backend::Combine::kReplace) {
        value = Apply(OpOf(k.combine), Load(target, k.target, offset), value);
      }
      Store(target, offset, value);
    } while (Next(index, k.shape, 0, index.size()));
    return absl::OkStatus();
  }

  absl::Status operator()(const backend::ScanKernel& k) {
    return ForEachRow(k, [&](std::vector<Element>& row) {
      // Doubling steps, for the same reason as in Fold.
      for (size_t step = 1; step < row.size(); step *= 2) {
        for (size_t i = row.size() - 1; i >= step; --i) {
          row[i] = Apply(OpOf(k.reduction), row[i - step], row[i]);
        }
      }
    });
  }

  absl::Status operator()(const backend::SortKernel& k) {
    return ForEachRow(k, [&](std::vector<Element>& row) {
      const std::vector<Element> keys = row;
      std::vector<uint64_t> order(row.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](uint64_t a, uint64_t b) {
        return k.descending ? IsBefore(keys[b], keys[a])
                            : IsBefore(keys[a], keys[b]);
      });
      std::ranges::transform(order, row.begin(), [&](uint64_t i) {
        return k.gives_indices ? Element{DType::kI64, i} : keys[i];
      });
    });
  }

  // The planner sends an optional kernel only to a backend that offers it.
  absl::Status operator()(const auto& /*kernel*/) {
    return absl::UnimplementedError("an optional kernel");
  }

 private:
  // These two suit a little-endian machine.
  Element Load(size_t slot, const Operand& operand, int64_t offset) const {
    const int64_t size = SizeOf(operand.dtype);
    uint64_t bits = 0;
    std::memcpy(&bits, Memory::At(bindings_[slot]) + offset * size, size);
    return {operand.dtype, operand.dtype == DType::kBool ? bits != 0 : bits};
  }
  void Store(size_t slot, int64_t offset, Element value) const {
    const int64_t size = SizeOf(value.dtype);
    std::memcpy(Memory::At(bindings_[slot]) + offset * size, &value.bits, size);
  }

  // Fills `values_` for one index, and returns the first result.
  Element Evaluate(const backend::Program& program,
                   const std::vector<Operand>& inputs, size_t first_slot,
                   const Dims& index) {
    values_.resize(program.instructions.size());
    const auto compute = [&](const backend::Instruction& in) -> Element {
      const uint64_t i = in.immediate;
      const Element x = values_[in.args[0]];
      switch (in.op) {
        case Op::kInput:
          return Load(first_slot + i, inputs[i], Offset(inputs[i], index));
        case Op::kPosition: {
          const uint64_t position =
              bindings_[first_slot + i].offset + Offset(inputs[i], index);
          return Cast({DType::kI64, position}, in.dtype);
        }
        case Op::kScalar:
          return {in.dtype, scalars_[i]};
        case Op::kLiteral:
          return {in.dtype, i};
        case Op::kProduct:
          return product_;
        case Op::kCast:
          return Cast(x, in.dtype);
        case Op::kBitcast:
          return {in.dtype, x.bits};
        case Op::kSelect:
          return values_[in.args[x.bits ? 1 : 2]];
        default:
          return Apply(in.op, x, Arity(in.op) == 2 ? values_[in.args[1]] : x);
      }
    };
    for (size_t i = 0; i < values_.size(); ++i) {
      values_[i] = compute(program.instructions[i]);
    }
    return values_[program.results[0]];
  }

  // How far the indices, bound from slot 1 on, move an element.
  std::optional<int64_t> Shift(const std::vector<backend::IndexedAxis>& axes,
                               const std::vector<Operand>& indices,
                               const Dims& index) const {
    int64_t shift = 0;
    for (size_t j = 0; j < axes.size(); ++j) {
      const Element given = Load(1 + j, indices[j], Offset(indices[j], index));
      auto position = static_cast<int64_t>(Cast(given, DType::kI64).bits);
      if (position < 0) position += axes[j].extent;
      if (position < 0 || position >= axes[j].extent) return std::nullopt;
      shift += position * axes[j].stride;
    }
    return shift;
  }

  // Lets `change` turn each row of a Scan's or a Sort's input into its output.
  absl::Status ForEachRow(const auto& k, const auto& change) const {
    Dims index(k.shape.size());
    std::vector<Element> row(k.shape.back());
    do {
      for (int64_t i = 0; i < k.shape.back(); ++i) {
        row[i] = Load(0, k.input,
                      Offset(k.input, index) + i * k.input.strides.back());
      }
      change(row);
      for (int64_t i = 0; i < k.shape.back(); ++i) {
        Store(1, Offset(k.output, index) + i * k.output.strides.back(), row[i]);
      }
    } while (Next(index, k.shape, 0, index.size() - 1));
    return absl::OkStatus();
  }

  absl::Span<const backend::Binding> bindings_;
  absl::Span<const uint64_t> scalars_;
  std::vector<Element> values_;  // Of a program's instructions.
  Element product_ = {};
};

}  // namespace

absl::Status RunKernel(const backend::Kernel& kernel,
                       absl::Span<const backend::Binding> operands,
                       absl::Span<const uint64_t> scalars) {
  return std::visit(Launch(operands, scalars), kernel);
}

}  // namespace app
