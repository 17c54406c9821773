#include "strida/tensor/backend/program.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/tensor/core/dtype.h"

namespace strida::backend {
namespace {

enum Domain : uint8_t {
  kBool = 1,
  kInteger = 2,
  kFloat = 4,
  kNarrowFloat = 8,
  kNumber = kInteger | kFloat,
  kBits = kBool | kInteger,
  kAny = kBool | kNumber | kNarrowFloat,
};

struct OpInfo {
  std::string_view name;
  int arity;
  int domain;
};

// In the order of Op.
constexpr OpInfo kOps[] = {
    {"input", 0, kAny},
    {"position", 0, kInteger},
    {"scalar", 0, kAny},
    {"literal", 0, kAny},
    {"product", 0, kNumber},
    {"cast", 1, kAny},
    {"bitcast", 1, kNumber | kNarrowFloat},
    {"select", 3, kAny},
    {"negate", 1, kNumber},
    {"abs", 1, kNumber},
    {"not", 1, kBits},
    {"floor", 1, kFloat},
    {"ceil", 1, kFloat},
    {"round", 1, kFloat},
    {"trunc", 1, kFloat},
    {"sqrt", 1, kFloat},
    {"exp", 1, kFloat},
    {"expm1", 1, kFloat},
    {"log", 1, kFloat},
    {"log1p", 1, kFloat},
    {"log2", 1, kFloat},
    {"log10", 1, kFloat},
    {"sin", 1, kFloat},
    {"cos", 1, kFloat},
    {"tan", 1, kFloat},
    {"tanh", 1, kFloat},
    {"erf", 1, kFloat},
    {"add", 2, kNumber},
    {"subtract", 2, kNumber},
    {"multiply", 2, kNumber},
    {"divide", 2, kNumber},
    {"remainder", 2, kNumber},
    {"pow", 2, kNumber},
    {"atan2", 2, kFloat},
    {"minimum", 2, kNumber},
    {"maximum", 2, kNumber},
    {"and", 2, kBits},
    {"or", 2, kBits},
    {"xor", 2, kBits},
    {"shift_left", 2, kInteger},
    {"shift_right", 2, kInteger},
    {"equal", 2, kBool | kNumber},
    {"not_equal", 2, kBool | kNumber},
    {"less", 2, kBool | kNumber},
    {"less_equal", 2, kBool | kNumber},
};
static_assert(std::size(kOps) == static_cast<int>(Op::kLessEqual) + 1);

int DomainOf(DType dtype) {
  if (IsStorageOnly(dtype) || IsComplex(dtype)) return 0;
  if (dtype == DType::kBool) return kBool;
  if (IsInteger(dtype)) return kInteger;
  return SizeOf(dtype) == 2 ? kNarrowFloat : kFloat;
}

}  // namespace

std::string_view OpName(Op op) { return kOps[static_cast<int>(op)].name; }

int Arity(Op op) { return kOps[static_cast<int>(op)].arity; }

bool Accepts(Op op, DType dtype) {
  return (kOps[static_cast<int>(op)].domain & DomainOf(dtype)) != 0;
}

std::string Program::ToString() const {
  std::string text;
  for (size_t i = 0; i < instructions.size(); ++i) {
    const Instruction& instruction = instructions[i];
    absl::StrAppend(&text, "%", i, " = ", OpName(instruction.op), ".",
                    instruction.dtype);
    const int arity = Arity(instruction.op);
    if (arity == 0) absl::StrAppend(&text, " ", instruction.immediate);
    for (int arg = 0; arg < arity; ++arg) {
      absl::StrAppend(&text, " %", instruction.args[arg]);
    }
    text += '\n';
  }
  absl::StrAppend(&text, "return %", absl::StrJoin(results, " %"), "\n");
  return text;
}

}  // namespace strida::backend
