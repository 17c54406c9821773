#include "strida/device/cpu/byte_convolution/chain_program.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/byte_convolution/chain_loop.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {
namespace {

using backend::Instruction;
using backend::Op;
using enum DType;

// Of the program that computes the uniforms.
constexpr size_t kMaxUniformOperands = 48;

bool IsByte(DType dtype) { return dtype == kI8 || dtype == kU8; }
bool IsWord(DType dtype) { return dtype == kI32 || dtype == kF32; }

std::optional<ChainOp> BinaryOp(Op op, DType dtype) {
  if (dtype == kI32 && op == Op::kAdd) return ChainOp::kAddIntegers;
  if (dtype == kI32 && op == Op::kSubtract) return ChainOp::kSubtractIntegers;
  if (dtype != kF32) return std::nullopt;
  if (op == Op::kAdd) return ChainOp::kAdd;
  if (op == Op::kSubtract) return ChainOp::kSubtract;
  if (op == Op::kMultiply) return ChainOp::kMultiply;
  if (op == Op::kDivide) return ChainOp::kDivide;
  if (op == Op::kMinimum) return ChainOp::kMinimum;
  if (op == Op::kMaximum) return ChainOp::kMaximum;
  return std::nullopt;
}

}  // namespace

class ChainProgram::Compiler {
 public:
  Compiler(const backend::Program& source, absl::Span<const Stream> streams,
           int row_axis, int column_axis)
      : source_(source),
        streams_(streams),
        row_axis_(row_axis),
        column_axis_(column_axis),
        values_(source.instructions.size()) {
    uniforms_.num_scalars = source.num_scalars;
    for (size_t id = 0; id < values_.size(); ++id) Classify(id);
  }

  std::optional<ChainProgram> Compile(int64_t rows,
                                      const Routines& routines) && {
    const int result = source_.results[0];
    if (values_[result].uniform >= 0 || !Hold(result)) return std::nullopt;
    Add(IsByte(streams_.back().dtype) ? ChainOp::kStoreBytes
                                      : ChainOp::kStoreWords,
        static_cast<int>(streams_.size()) - 1);
    program_.loop_ = ChainLoopFor(routines);
    program_.rows_ = rows;
    for (const Stream& stream : streams_) {
      program_.pitches_.push_back(stream.stride(row_axis_) * stream.unit());
    }
    program_.num_uniforms_ = std::ssize(uniforms_.results);
    if (uniforms_.results.empty()) return std::move(program_);

    std::vector<Stream> operands;
    for (const int input : program_.uniform_inputs_) {
      operands.push_back(streams_[input]);
      operands.back().strides = {streams_[input].stride(row_axis_)};
    }
    for (const int32_t id : uniforms_.results) {
      operands.push_back({uniforms_.instructions[id].dtype, {1}});
    }
    absl::StatusOr<TileProgram> compiled =
        TileProgram::Compile(uniforms_, operands, {-1, 0, 1, rows}, routines);
    if (!compiled.ok() || operands.size() > kMaxUniformOperands) {
      return std::nullopt;
    }
    program_.uniforms_ = *std::move(compiled);
    return std::move(program_);
  }

 private:
  struct Value {
    int uniform = -1;  // Its instruction in `uniforms_`, if it is one.
    int spill = -1;
    int uses = 0;
  };

  bool IsUniform(const Stream& stream) const {
    for (int axis = 0; axis < stream.strides.size(); ++axis) {
      if (axis != row_axis_ && stream.strides[axis] != 0) return false;
    }
    return true;
  }

  void Classify(size_t id) {
    Instruction instruction = source_.instructions[id];
    bool is_uniform = instruction.op != Op::kProduct;
    for (int i = 0; i < backend::Arity(instruction.op); ++i) {
      Value& argument = values_[instruction.args[i]];
      ++argument.uses;
      is_uniform &= argument.uniform >= 0;
      instruction.args[i] = argument.uniform;
    }
    if (instruction.op == Op::kInput || instruction.op == Op::kPosition) {
      if (!IsUniform(streams_[instruction.immediate])) return;
      std::vector<int>& inputs = program_.uniform_inputs_;
      inputs.push_back(static_cast<int>(instruction.immediate));
      instruction.immediate = inputs.size() - 1;
    }
    if (!is_uniform) return;
    values_[id].uniform = static_cast<int>(uniforms_.instructions.size());
    uniforms_.instructions.push_back(instruction);
  }

  void Add(ChainOp op, int index = 0) {
    program_.steps_.push_back({.op = op, .index = index});
  }

  bool IsAtHand(int id) const {
    return values_[id].uniform >= 0 || values_[id].spill >= 0;
  }

  // `op` with a value that is at hand as its right side.
  void Combine(ChainOp op, int id) {
    const Value& value = values_[id];
    if (value.uniform < 0) return Add(op, value.spill);
    std::vector<int32_t>& results = uniforms_.results;
    const auto index = static_cast<int32_t>(
        std::ranges::find(results, value.uniform) - results.begin());
    if (index == results.size()) results.push_back(value.uniform);
    program_.steps_.push_back({op, /*is_uniform=*/true, index});
  }

  // These return whether they could.

  bool Spill(int id) {
    if (IsAtHand(id)) return true;
    if (num_spills_ == kMaxChainSpills) return false;
    values_[id].spill = num_spills_++;
    Add(ChainOp::kSpill, values_[id].spill);
    return true;
  }

  // Leaves the value in the registers.
  bool Hold(int id) {
    if (IsAtHand(id)) {
      Combine(ChainOp::kReplace, id);
      return true;
    }
    return Compute(source_.instructions[id]) &&
           (values_[id].uses <= 1 || Spill(id));
  }

  bool Compute(const Instruction& instruction) {
    const DType dtype = instruction.dtype;
    if (!IsByte(dtype) && !IsWord(dtype)) return false;
    int left = instruction.args[0];
    int right = instruction.args[1];
    switch (instruction.op) {
      case Op::kProduct:
        return Load(static_cast<int>(streams_.size()) - 2);
      case Op::kInput:
        return Load(static_cast<int>(instruction.immediate));
      case Op::kCast:
        return Hold(left) && Cast(source_.instructions[left].dtype, dtype);
      case Op::kRound:
        if (dtype != kF32 || !Hold(left)) return false;
        Add(ChainOp::kRound);
        return true;
      default:
        break;
    }
    const std::optional<ChainOp> op = BinaryOp(instruction.op, dtype);
    if (!op) return false;
    if (instruction.op != Op::kSubtract && instruction.op != Op::kDivide &&
        IsAtHand(left)) {
      std::swap(left, right);
    }
    if (!IsAtHand(right) && !(Hold(right) && Spill(right))) return false;
    if (!Hold(left)) return false;
    Combine(*op, right);
    return true;
  }

  bool Load(int array) {
    const DType dtype = streams_[array].dtype;
    Add(dtype == kU8   ? ChainOp::kLoadU8
        : dtype == kI8 ? ChainOp::kLoadI8
                       : ChainOp::kLoadWords,
        array);
    return streams_[array].stride(column_axis_) == 1;
  }

  bool Cast(DType from, DType to) {
    if (from == to || (IsByte(from) && to == kI32)) return true;
    if (to == kF32) {
      Add(ChainOp::kIntegerToFloat);
      return true;
    }
    Add(to == kU8 ? ChainOp::kFloatToU8 : ChainOp::kFloatToI8);
    return from == kF32 && IsByte(to);
  }

  const backend::Program& source_;
  const absl::Span<const Stream> streams_;
  const int row_axis_;
  const int column_axis_;
  std::vector<Value> values_;
  backend::Program uniforms_;
  int num_spills_ = 0;
  ChainProgram program_;
};

std::optional<ChainProgram> ChainProgram::Compile(
    const backend::Program& program, absl::Span<const Stream> streams,
    int row_axis, int64_t rows, int column_axis, const Routines& routines) {
  return Compiler(program, streams, row_axis, column_axis)
      .Compile(rows, routines);
}

int64_t ChainProgram::uniforms_bytes() const {
  return RoundUp(num_uniforms_ * rows_ * int64_t{sizeof(uint32_t)},
                 kCacheLine) +
         uniforms_.scratch_bytes();
}

void ChainProgram::ComputeUniforms(Bindings inputs, Scalars scalars,
                                   std::byte* uniforms) const {
  if (num_uniforms_ == 0) return;
  Address operands[kMaxUniformOperands];
  Address* next = operands;
  for (const int input : uniform_inputs_) {
    *next++ = AddressOfBinding(inputs[input]);
  }
  for (int64_t i = 0; i < num_uniforms_; ++i) {
    *next++ = AddressOf(uniforms + i * rows_ * sizeof(uint32_t));
  }
  std::byte* scratch = uniforms + uniforms_bytes() - uniforms_.scratch_bytes();
  TileProgram::Runner(uniforms_, scalars, scratch).Run(operands, 1, rows_);
}

void ChainProgram::Run(const Address* operands, const std::byte* uniforms,
                       int64_t first_row, int64_t rows, int64_t columns) const {
  loop_({.steps = steps_,
         .addresses = operands,
         .pitches = pitches_.data(),
         .padded_array = static_cast<int>(pitches_.size()) - 2,
         .uniforms = reinterpret_cast<const uint32_t*>(uniforms) + first_row,
         .uniforms_pitch = rows_,
         .rows = rows,
         .columns = columns});
}

}  // namespace strida::internal::cpu
