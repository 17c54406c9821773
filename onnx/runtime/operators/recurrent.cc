// RNN, GRU and LSTM, as one planned step that runs for each time.

#include "strida/onnx/runtime/operators/recurrent.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/recurrence.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

using Function = std::function<Expr(const Expr&)>;

struct Activation {
  std::string_view name;
  int num_parameters;
  double alpha, beta;
  Expr (*apply)(const Expr& x, double alpha, double beta);
};

constexpr Activation kActivations[] = {
    {"Relu", 0, 0, 0, [](const Expr& x, double, double) { return Relu(x); }},
    {"Tanh", 0, 0, 0, [](const Expr& x, double, double) { return Tanh(x); }},
    {"Sigmoid", 0, 0, 0,
     [](const Expr& x, double, double) { return Sigmoid(x); }},
    {"Softsign", 0, 0, 0,
     [](const Expr& x, double, double) { return Softsign(x); }},
    {"Softplus", 0, 0, 0,
     [](const Expr& x, double, double) { return LogAddExp(x, 0); }},
    {"LeakyRelu", 1, 0.01, 0,
     [](const Expr& x, double a, double) { return Where(x < 0, x * a, x); }},
    {"ThresholdedRelu", 1, 1, 0,
     [](const Expr& x, double a, double) { return Where(x >= a, x, 0); }},
    {"Elu", 1, 1, 0,
     [](const Expr& x, double a, double) {
       return Where(x < 0, a * Expm1(x), x);
     }},
    {"Affine", 2, 1, 0,
     [](const Expr& x, double a, double b) { return x * a + b; }},
    {"ScaledTanh", 2, 1, 1,
     [](const Expr& x, double a, double b) { return a * Tanh(x * b); }},
    {"HardSigmoid", 2, 0.2, 0.5,
     [](const Expr& x, double a, double b) { return Clip(x * a + b, 0, 1); }},
};

// The node's activations, for each direction in turn. Those that take an alpha
// or a beta use up the lists of them in order.
absl::StatusOr<std::vector<Function>> Activations(
    Call& call, std::vector<std::string> names, int directions) {
  const size_t count = names.size() * directions;
  for (size_t i = 0; names.size() < count; ++i) names.push_back(names[i]);
  names = call.Get("activations", names);
  if (names.size() < count) return Invalid("it needs ", count, " activations");
  Floats lists[2] = {call.Get<Floats>("activation_alpha"),
                     call.Get<Floats>("activation_beta")};
  size_t used[2] = {0, 0};
  std::vector<Function> functions;
  for (const std::string& name : names) {
    const Activation* found =
        std::find_if(std::begin(kActivations), std::end(kActivations),
                     [&](const Activation& candidate) {
                       return absl::EqualsIgnoreCase(candidate.name, name);
                     });
    if (found == std::end(kActivations))
      return Invalid("the activation ", ::strida::internal::Quoted(name),
                     " is unknown");
    double values[2] = {found->alpha, found->beta};
    for (int i = 0; i < found->num_parameters; ++i) {
      if (used[i] < lists[i].size()) values[i] = lists[i][used[i]++];
    }
    functions.emplace_back(
        [=](const Expr& x) { return found->apply(x, values[0], values[1]); });
  }
  return functions;
}

// What one direction's cell is made of.
struct Weights {
  // Columns `first` to `last` of `x`, counted in hidden sizes.
  Expr Gates(const Expr& x, int first, int last) const {
    return Slice(x, {kEllipsis, Range(first * hidden, last * hidden)});
  }
  Expr Gate(const Expr& x, int gate) const { return Gates(x, gate, gate + 1); }
  // The part of the recurrent product that goes to these gates.
  Expr Recall(const Expr& h, int first, int last) const {
    Expr& matrix = packed[first];
    if (!matrix.ok()) matrix = Prepack(Gates(recurrent, first, last));
    return matrices.multiply(h, matrix, 2, direction) +
           Gates(recurrent_bias, first, last);
  }
  Expr Activate(int function, const Expr& x) const {
    return functions[function](clip ? Clip(x, -*clip, *clip) : x);
  }

  const CellMatrices& matrices;
  int direction;
  int64_t hidden;
  Expr recurrent;  // [hidden, gates * hidden].
  Expr recurrent_bias;
  std::optional<Expr> peepholes;
  std::optional<double> clip;
  absl::Span<const Function> functions;
  // Parts of `recurrent` by their first gate, made only if a step is planned.
  mutable Expr packed[3];
};

// The hidden state, and for an LSTM then the cell state.
using State = std::vector<Expr>;
// `x` is the step's input times the weights, plus their bias.
using Step = State (*)(Call&, const Weights&, const Expr& x, const State&);

State PlainCell(Call&, const Weights& w, const Expr& x, const State& state) {
  return {w.Activate(0, x + w.Recall(state[0], 0, 1))};
}

State GatedCell(Call& call, const Weights& w, const Expr& x,
                const State& state) {
  const Expr& h = state[0];
  const Expr gates = w.Activate(0, w.Gates(x, 0, 2) + w.Recall(h, 0, 2));
  const Expr update = w.Gate(gates, 0);
  const Expr reset = w.Gate(gates, 1);
  const Expr past = call.Flag("linear_before_reset")
                        ? reset * w.Recall(h, 2, 3)
                        : w.Recall(reset * h, 2, 3);
  return {(1 - update) * w.Activate(1, w.Gate(x, 2) + past) + update * h};
}

State MemoryCell(Call& call, const Weights& w, const Expr& x,
                 const State& state) {
  const Expr sums = x + w.Recall(state[0], 0, 4);
  // The gates lie in the order input, output, forget, candidate.
  const auto gate = [&](int which, const Expr& memory) {
    const Expr sum = w.Gate(sums, which);
    return w.Activate(
        0, w.peepholes ? sum + w.Gate(*w.peepholes, which) * memory : sum);
  };
  const Expr input = gate(0, state[1]);
  const Expr forget = call.Flag("input_forget") ? 1 - input : gate(2, state[1]);
  const Expr memory =
      forget * state[1] + input * w.Activate(1, w.Gate(sums, 3));
  return {gate(1, memory) * w.functions[2](memory), memory};
}

// Runs one direction, and appends its outputs to `results`: the hidden state at
// each step, and then each part of the last state.
absl::Status RunDirection(Call& call, Step cell, const Weights& weights,
                          const Expr& inputs, const State& initial,
                          bool is_reversed, std::vector<State>& results) {
  // Past its length a sequence keeps its state, and gives zeros.
  std::vector<Expr> sequences = {inputs};
  if (call.Has(4)) {
    const Expr time = Arange(call.Dim(inputs, 0), DType::kI64, call.device());
    sequences.push_back(ExpandDims(call[4], 1) > WithTrailingOnes(time, 3));
  }
  const auto step = [&](absl::Span<const Expr> state,
                        absl::Span<const Expr> rows) {
    State next = cell(call, weights, rows[0], {state.begin(), state.end()});
    for (size_t j = 0; j < next.size() && call.Has(4); ++j) {
      next[j] = Where(rows[1], next[j], state[j]);
    }
    return next;
  };
  std::vector<int> used = weights.matrices.other_inputs;
  used.insert(used.end(), {2, 3, 7});
  STRIDA_ASSIGN_OR_RETURN(
      const Recurred done,
      Recur(call, {initial, sequences, is_reversed, step, used}));
  results[0].push_back(call.Has(4) ? Where(sequences[1], done.history, 0)
                                   : done.history);
  for (size_t j = 0; j < done.state.size(); ++j) {
    // A sequence of no steps ends in zeros, as in onnxruntime.
    results[j + 1].push_back(
        call.Has(4) ? Where(ExpandDims(call[4], 1) > 0, done.state[j], 0)
                    : done.state[j]);
  }
  return absl::OkStatus();
}

Outputs RunCells(Call& call, const CellMatrices& matrices, Step cell,
                 int num_gates, int num_states,
                 const std::vector<std::string>& defaults) {
  const int direction =
      call.Choice("direction", {"forward", "reverse", "bidirectional"});
  const int directions = direction == 2 ? 2 : 1;
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Function> functions,
                          Activations(call, defaults, directions));
  const auto time_first = [&](const Expr& x) {
    return call.Flag("layout") ? SwapAxes(x, 0, 1) : x;
  };
  const Expr x = time_first(call[0]);
  const int64_t width = call.Dim(matrices.input, 2);
  const int64_t hidden = call.Dim(matrices.recurrent, 1);
  STRIDA_RETURN_IF_ERROR(Shape({hidden, num_gates}).Validate(2));
  if (call.Int("hidden_size", hidden) != hidden ||
      matrices.recurrent.shape() !=
          Shape({directions, hidden, num_gates * hidden}) ||
      call.Dim(call[1], 0) != directions || width != num_gates * hidden) {
    return Invalid("W ", call[1].shape(), " and R ", call[2].shape(),
                   " do not suit its hidden_size and direction");
  }
  const Expr bias =
      call.Has(3) ? call[3]
                  : Zeros({directions, 2 * width}, x.dtype(), call.device());
  std::vector<State> results(num_states + 1);
  for (int d = 0; d < directions; ++d) {
    Weights weights{.matrices = matrices,
                    .direction = d,
                    .hidden = hidden,
                    .recurrent = Slice(matrices.recurrent, {d}),
                    .recurrent_bias = Slice(bias, {d, Range(width, {})}),
                    .functions = absl::MakeConstSpan(functions).subspan(
                        d * defaults.size())};
    if (call.Has(7)) weights.peepholes = Slice(call[7], {d});
    if (call.Has("clip")) weights.clip = call.Float("clip", 0);
    State state(num_states,
                Zeros({call.Dim(x, 1), hidden}, x.dtype(), call.device()));
    for (int j = 0; j < num_states; ++j) {
      if (call.Has(5 + j)) state[j] = Slice(time_first(call[5 + j]), {d});
    }
    const Expr inputs = matrices.multiply(x, Slice(matrices.input, {d}), 1, d) +
                        Slice(bias, {d, Range(0, width)});
    STRIDA_RETURN_IF_ERROR(RunDirection(call, cell, weights, inputs, state,
                                        direction == 1 || d == 1, results));
  }
  const Expr all = Stack(results[0], 1);
  State outputs = {call.Flag("layout") ? MoveAxis(all, 2, 0) : all};
  for (int j = 1; j <= num_states; ++j)
    outputs.push_back(time_first(Stack(results[j])));
  return outputs;
}

CellMatrices FloatMatrices(Call& call) {
  return {MatrixTranspose(call[1]), MatrixTranspose(call[2]),
          [](const Expr& x, const Expr& matrix, int, int) {
            return MatMul(x, matrix);
          }};
}

Outputs Rnn(Call& call) {
  return RunCells(call, FloatMatrices(call), PlainCell, 1, 1, {"Tanh"});
}

Outputs Gru(Call& call) {
  return RunCells(call, FloatMatrices(call), GatedCell, 3, 1,
                  {"Sigmoid", "Tanh"});
}

Outputs Lstm(Call& call) { return RunLstm(call, FloatMatrices(call)); }

constexpr Operator kOperators[] = {
    {"GRU", 7, 3, 6,
     "activation_alpha activation_beta activations clip direction hidden_size "
     "layout linear_before_reset",
     RoundedOnce<Gru>, kRunsAlone},
    {"LSTM", 7, 3, 8,
     "activation_alpha activation_beta activations clip direction hidden_size "
     "input_forget layout",
     RoundedOnce<Lstm>, kRunsAlone},
    {"RNN", 7, 3, 6,
     "activation_alpha activation_beta activations clip direction hidden_size "
     "layout",
     RoundedOnce<Rnn>, kRunsAlone},
};

}  // namespace

Outputs RunLstm(Call& call, const CellMatrices& matrices) {
  return RunCells(call, matrices, MemoryCell, 4, 2,
                  {"Sigmoid", "Tanh", "Tanh"});
}

Family RecurrentOperators() { return kOperators; }

}  // namespace strida::onnx::internal
