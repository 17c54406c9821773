// Sequences and optionals, which only pass tensors on.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Cells SequenceAt(Call& call, int input) {
  if (call.DatumAt(input).sequence == nullptr)
    call.Fail("an input is not a sequence");
  return call.DatumAt(input).cells();
}

std::shared_ptr<Cell> CellOf(Call& call, const Datum& datum) {
  if (datum.tensor == nullptr) call.Fail("a sequence holds tensors only");
  return datum.tensor;
}

// The position that an input gives in [0, size + room), by default the last.
absl::StatusOr<int64_t> Position(Call& call, int input, int64_t size,
                                 int room) {
  const int64_t position = call.ReadInt(input, size + room - 1);
  if (position < -size || position >= size + room) {
    return Invalid("position ", position, " is outside a sequence of ", size);
  }
  return position < 0 ? position + size : position;
}

Outputs Construct(Call& call) {
  Cells cells(call.num_inputs());
  for (int i = 0; i < call.num_inputs(); ++i)
    cells[i] = CellOf(call, call.DatumAt(i));
  return Datum::Of(std::move(cells));
}

Outputs Pick(Call& call) {
  const auto& cells = call.DatumAt(0).sequence;
  if (cells == nullptr) return Invalid("an input is not a sequence");
  STRIDA_ASSIGN_OR_RETURN(const int64_t at,
                          Position(call, 1, std::ssize(*cells), 0));
  return Datum{(*cells)[at]};
}

Outputs Insert(Call& call) {
  const auto& old = call.DatumAt(0).sequence;
  if (old == nullptr) return Invalid("an input is not a sequence");
  STRIDA_ASSIGN_OR_RETURN(const int64_t at,
                          Position(call, 2, std::ssize(*old), 1));
  if (at == std::ssize(*old)) {
    return Datum::Of(old->Append(CellOf(call, call.DatumAt(1))));
  }
  Cells cells = old->cells();
  cells.insert(cells.begin() + at, CellOf(call, call.DatumAt(1)));
  return Datum::Of(std::move(cells));
}

Outputs Erase(Call& call) {
  Cells cells = SequenceAt(call, 0);
  STRIDA_ASSIGN_OR_RETURN(const int64_t at,
                          Position(call, 1, std::ssize(cells), 0));
  cells.erase(cells.begin() + at);
  return Datum::Of(std::move(cells));
}

Outputs Length(Call& call) {
  const auto& cells = call.DatumAt(0).sequence;
  if (cells == nullptr) return Invalid("an input is not a sequence");
  return call.Constant(Ints{std::ssize(*cells)}, {});
}

Outputs JoinSequence(Call& call) {
  std::vector<Expr> parts;
  for (const auto& cell : SequenceAt(call, 0))
    parts.push_back(call.ExprOf({cell}));
  return call.Flag("new_axis") ? Stack(parts, call.Int("axis"))
                               : JoinAlong(parts, call.Int("axis"));
}

Outputs SplitToSequence(Call& call) {
  const Expr x = call[0];
  const int64_t axis = call.Int("axis");
  Ints sizes = call.ReadInts(1);
  if (!call.Has(1) || call[1].rank() == 0) {
    const int64_t size = call.ReadInt(1, 1);
    if (size < 1) return Invalid("the size of a piece is ", size);
    const int64_t extent = call.Dim(x, axis);
    sizes.assign(call.Steps(extent / size), size);
    if (extent % size != 0) sizes.push_back(extent % size);
  }
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Expr> parts, Split(x, sizes, axis));
  const bool keeps_axis = call.Has(1) || call.Flag("keepdims", true);
  Cells cells;
  for (const Expr& part : parts) {
    cells.push_back(call.Keep(keeps_axis ? part : Squeeze(part, axis)).tensor);
  }
  return Datum::Of(std::move(cells));
}

Outputs MapSequences(Call& call) {
  const size_t length = SequenceAt(call, 0).size();
  std::vector<Cells> results(call.num_outputs());
  for (size_t step = 0; step < length; ++step) {
    std::vector<Datum> inputs(call.num_inputs());
    for (int i = 0; i < call.num_inputs(); ++i) {
      inputs[i] = call.DatumAt(i);
      if (inputs[i].sequence == nullptr) continue;
      if (inputs[i].sequence->size() != length)
        return Invalid("the sequences differ in length");
      inputs[i] = Datum{(*inputs[i].sequence)[step]};
    }
    STRIDA_ASSIGN_OR_RETURN(const auto outputs,
                            call.RunGraph("body", std::move(inputs)));
    if (outputs.size() != results.size())
      return Invalid("'body' has ", outputs.size(), " outputs");
    for (size_t i = 0; i < results.size(); ++i)
      results[i].push_back(CellOf(call, outputs[i]));
  }
  std::vector<Datum> sequences;
  sequences.reserve(results.size());
  for (Cells& cells : results) sequences.push_back(Datum::Of(std::move(cells)));
  return sequences;
}

Outputs Wrap(Call& call) { return call.DatumAt(0); }

Outputs Unwrap(Call& call) {
  if (!call.Has(0)) return Invalid("the optional holds nothing");
  return call.DatumAt(0);
}

Outputs HasElement(Call& call) {
  return call.Constant(std::vector{call.Has(0)}, {});
}

constexpr Operator kOperators[] = {
    {"ConcatFromSequence", 11, 1, 1, "axis! new_axis", JoinSequence,
     kRunsAlone},
    {"Optional", 15, 0, 1, "type", Wrap},
    {"OptionalGetElement", 15, 1, 1, "", Unwrap},
    {"OptionalHasElement", 15, 0, 1, "", HasElement, kOnlyDescribes},
    {"SequenceAt", 11, 2, 2, "", Pick, kRunsAlone},
    {"SequenceConstruct", 11, 1, kAnyCount, "", Construct, kRunsAlone},
    {"SequenceEmpty", 11, 0, 0, "dtype", Construct, kRunsAlone},
    {"SequenceErase", 11, 1, 2, "", Erase, kRunsAlone},
    {"SequenceInsert", 11, 2, 3, "", Insert, kRunsAlone},
    {"SequenceLength", 11, 1, 1, "", Length, kRunsAlone},
    {"SequenceMap", 17, 1, kAnyCount, "body!", MapSequences, kRunsAlone},
    {"SplitToSequence", 11, 1, 2, "axis keepdims", SplitToSequence, kRunsAlone},
};

}  // namespace

Family SequenceOperators() { return kOperators; }

}  // namespace strida::onnx::internal
