#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/cpu/kernels/block_program.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::Instruction;
using backend::Op;

// What a block of all arrays and registers may fill: half of a small L1.
constexpr int64_t kBlockBytes = 16 << 10;
// About as many lines as a core can wait for at once.
constexpr int64_t kFetchedBlockBytes = 1 << 10;
constexpr int64_t kMinBlock = 128;
constexpr int64_t kMaxBlock = 512;

// How often a value changes, from never to with each element.
enum class Variation : uint8_t { kConstant, kUniform, kVarying };

double Nanoseconds(Op op, DType dtype) {
  const double per_byte = 0.012 * static_cast<double>(SizeOf(dtype));
  const bool is_division = op >= Op::kDivide && op <= Op::kAtan2;
  if (is_division && (op != Op::kDivide || IsInteger(dtype))) return 3;
  return op >= Op::kSqrt && op <= Op::kErf ? 8 * per_byte : per_byte;
}

std::optional<FirstOp> AsFirst(Op op) {
  if (op == Op::kAdd) return FirstOp::kAdd;
  if (op == Op::kSubtract) return FirstOp::kSubtract;
  if (op == Op::kMultiply) return FirstOp::kMultiply;
  return std::nullopt;
}

// `side` is the argument that the first op's result is.
std::optional<SecondOp> AsSecond(Op op, int side) {
  if (op == Op::kAdd) return SecondOp::kAdd;
  if (op == Op::kMultiply) return SecondOp::kMultiply;
  if (op == Op::kMaximum) return SecondOp::kMaximum;
  if (op != Op::kSubtract) return std::nullopt;
  return side == 0 ? SecondOp::kSubtract : SecondOp::kSubtractFrom;
}

}  // namespace

class BlockProgram::Compiler {
 public:
  Compiler(const backend::Program& source, absl::Span<const Operand> operands,
           const Routines& routines)
      : source_(source),
        operands_(operands),
        inputs_(operands.first(operands.size() - source.results.size())),
        routines_(routines) {
    program_.num_operands_ = static_cast<int>(operands.size());
  }

  absl::StatusOr<BlockProgram> Compile() && {
    std::vector<int> values;
    for (const Instruction& instruction : source_.instructions) {
      STRIDA_ASSIGN_OR_RETURN(const int value, Translate(instruction, values));
      values.push_back(value);
    }
    AddOutputs(values);
    ChainPairs();
    for (Value& value : values_) Emit(value);
    LayOut();
    return std::move(program_);
  }

 private:
  struct Value {
    DType dtype;
    Variation variation = Variation::kConstant;
    Loop loop = nullptr;  // Null for an operand, a constant or a chained value.
    Op op = Op::kInput;
    int arity = 0;
    int arguments[3] = {};
    int slot = -1;
    int uses = 0;
  };
  struct Register {
    int64_t size;  // Of an element.
    bool holds_block;
    bool is_free;
  };

  int Add(const Value& value) {
    values_.push_back(value);
    return static_cast<int>(values_.size()) - 1;
  }

  int Compute(Loop loop, Op op, DType dtype, absl::Span<const int> arguments) {
    Value value{.dtype = dtype, .loop = loop, .op = op};
    for (const int argument : arguments) {
      value.arguments[value.arity++] = argument;
      value.variation = std::max(value.variation, values_[argument].variation);
      ++values_[argument].uses;
    }
    return Add(value);
  }

  int Read(size_t index) {
    const DType dtype = inputs_[index].dtype;
    const bool uniform = inputs_[index].uniform;
    int value =
        Add({.dtype = dtype,
             .variation = uniform ? Variation::kUniform : Variation::kVarying,
             .slot = static_cast<int>(index)});
    if (uniform) {
      value = Compute(routines_.splat[dtype], Op::kInput, dtype, {value});
    }
    if (dtype != DType::kBool) return value;
    return Compute(routines_.casts[DType::kU8][dtype], Op::kCast, dtype,
                   {value});
  }

  absl::StatusOr<int> Translate(const Instruction& instruction,
                                absl::Span<const int> values) {
    const Op op = instruction.op;
    const DType dtype = instruction.dtype;
    const auto unknown = [&] {
      return absl::UnimplementedError(absl::StrCat(
          "cpu: no op number ", static_cast<int>(op), " giving ", dtype));
    };
    if (op > Op::kLessEqual || dtype > DType::kF64) return unknown();
    if (op == Op::kProduct) return Read(inputs_.size() - 1);
    if (op == Op::kInput || op == Op::kPosition) {
      return Read(instruction.immediate);
    }
    if (op == Op::kScalar || op == Op::kLiteral) {
      const int slot = TakeRegister(SizeOf(dtype), /*holds_block=*/false);
      program_.constants_.push_back({routines_.splat[dtype], slot,
                                     op == Op::kScalar, instruction.immediate});
      return Add({.dtype = dtype, .slot = slot});
    }
    std::vector<int> arguments(backend::Arity(op));
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = values[instruction.args[i]];
    }
    const DType from = values_[arguments.back()].dtype;
    if (op == Op::kCast && from == dtype) return arguments[0];
    const Loop loop = op == Op::kCast ? routines_.casts[from][dtype]
                                      : routines_.loops[op][from];
    if (loop == nullptr) return unknown();
    return Compute(loop, op, dtype, arguments);
  }

  int Copy(int value) {
    const DType dtype = values_[value].dtype;
    const int copy = Compute(routines_.loops[Op::kBitcast][dtype], Op::kBitcast,
                             dtype, {value});
    values_[copy].variation = Variation::kVarying;
    return copy;
  }

  // An output may be an input's memory, so only the last steps write any.
  void AddOutputs(absl::Span<const int> values) {
    std::vector<int> results;
    for (const int32_t result : source_.results) {
      const int value = values[result];
      const bool is_shared_input =
          source_.results.size() > 1 && values_[value].loop == nullptr;
      results.push_back(is_shared_input ? Copy(value) : value);
    }
    int slot = static_cast<int>(inputs_.size());
    for (int result : results) {
      const bool writes_itself =
          results.size() == 1 && result + 1 == values_.size() &&
          values_[result].loop != nullptr &&
          values_[result].variation == Variation::kVarying;
      const bool streamed = operands_[slot].streamed;
      if (!writes_itself || streamed) result = Copy(result);
      if (streamed) {
        values_[result].loop = routines_.stream[values_[result].dtype];
        program_.streams_ = true;
      }
      values_[result].slot = slot;
      AddArray(slot++, values_[result].dtype, /*is_output=*/true);
    }
  }

  void AddArray(int slot, DType dtype, bool is_output) {
    const auto size = static_cast<int>(SizeOf(dtype));
    program_.arrays_.push_back({slot, size, is_output, 0});
    if (const int64_t ahead = operands_[slot].fetch_ahead; ahead != 0) {
      program_.fetches_.push_back({slot, size, ahead});
    }
  }

  // Two ops in one loop save a store and a load.
  void ChainPairs() {
    for (Value& second : values_) {
      for (int side = 0; side < 2 && second.arity == 2; ++side) {
        Value& first = values_[second.arguments[side]];
        const auto first_op = AsFirst(first.op);
        const auto second_op = AsSecond(second.op, side);
        if (!first_op || !second_op || first.arity != 2 || first.uses != 1 ||
            first.variation != Variation::kVarying || !IsFloat(first.dtype)) {
          continue;
        }
        second.loop = routines_.chains[first.dtype][*first_op][*second_op];
        second.arity = 3;
        second.arguments[2] = second.arguments[1 - side];
        std::copy_n(first.arguments, 2, second.arguments);
        first.loop = nullptr;
      }
    }
  }

  int TakeRegister(int64_t size, bool holds_block) {
    auto found = std::ranges::find_if(registers_, [&](const Register& r) {
      return holds_block && r.is_free && r.size == size;
    });
    if (found == registers_.end()) {
      found = registers_.insert(found, {size, holds_block, false});
    }
    found->is_free = false;
    return program_.num_operands_ +
           static_cast<int>(found - registers_.begin());
  }

  void Emit(Value& value) {
    if (value.loop == nullptr) return;
    Step step{.loop = value.loop};
    for (int i = 0; i < value.arity; ++i) {
      Value& argument = values_[value.arguments[i]];
      step.arguments[i] = argument.slot;
      if (argument.variation != Variation::kVarying) {
        step.uniform |= 1 << i;
      } else if (--argument.uses == 0 &&
                 argument.slot >= program_.num_operands_) {
        registers_[argument.slot - program_.num_operands_].is_free = true;
      }
    }
    const bool varies = value.variation == Variation::kVarying;
    if (value.slot < 0) value.slot = TakeRegister(SizeOf(value.dtype), varies);
    step.out = value.slot;
    if (varies) {
      program_.block_steps_.push_back(step);
      program_.nanoseconds_ += Nanoseconds(value.op, value.dtype);
    } else if (value.variation == Variation::kUniform) {
      program_.uniform_steps_.push_back(step);
    } else {
      program_.constant_steps_.push_back(step);
    }
  }

  void LayOut() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].uniform) continue;
      AddArray(static_cast<int>(i), inputs_[i].dtype, /*is_output=*/false);
    }
    ScratchLayout layout;
    constexpr int64_t kPointer = sizeof(std::byte*);
    layout.Add(kPointer * (program_.num_operands_ + std::ssize(registers_)));
    int64_t element_bytes = 0;
    for (Array& array : program_.arrays_) {
      array.spare = layout.Add(kGranule * array.size + kPointer);
      element_bytes += array.size;
    }
    program_.nanoseconds_ += 0.012 * static_cast<double>(element_bytes);
    for (const Register& r : registers_) {
      if (r.holds_block) element_bytes += r.size;
    }
    const int64_t steps = std::ssize(program_.block_steps_);
    if (steps == 1 && routines_.feeds_lone_loops) program_.fetches_.clear();
    // A lone loop has no values to keep in L1, and stops only to prefetch.
    const int64_t bytes = steps == 1 ? kFetchedBlockBytes : kBlockBytes;
    program_.block_ = steps == 1 && program_.fetches_.empty()
                          ? INT64_MAX / 2
                          : std::clamp(bytes / element_bytes & -kMinBlock,
                                       kMinBlock, kMaxBlock);
    program_.fetch_share_ = (program_.block_ / steps / kGranule + 1) * kGranule;
    for (const Register& r : registers_) {
      program_.register_offsets_.push_back(
          layout.Add(r.size * (r.holds_block ? program_.block_ : kGranule)));
    }
    program_.scratch_bytes_ = layout.size();
  }

  const backend::Program& source_;
  absl::Span<const Operand> operands_;
  absl::Span<const Operand> inputs_;
  const Routines& routines_;
  std::vector<Value> values_;
  std::vector<Register> registers_;
  BlockProgram program_;
};

absl::StatusOr<BlockProgram> BlockProgram::Compile(
    const backend::Program& program, absl::Span<const Operand> operands,
    const Routines& routines) {
  return Compiler(program, operands, routines).Compile();
}

}  // namespace strida::internal::cpu
