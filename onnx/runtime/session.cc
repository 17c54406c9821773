#include "strida/onnx/runtime/session.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/inputs.h"
#include "strida/onnx/runtime/interpreter.h"
#include "strida/onnx/runtime/loader.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {
namespace {

using internal::Datum;
using internal::Interpreter;
using Mode = Interpreter::Mode;

// How many sets of input shapes keep their plans, and with them their scratch.
constexpr size_t kMaxRecipes = 8;

// The length of a sequence, or one of these.
using Form = int64_t;
constexpr Form kTensor = -1;
constexpr Form kNothing = -2;

Form FormOf(const Value& value) {
  if (value.sequence()) return static_cast<Form>(value.sequence()->size());
  return value.tensor().has_value() ? kTensor : kNothing;
}

// What decides a plan: the inputs' forms, dtypes and shapes.
std::vector<int64_t> KeyOf(absl::Span<const Value> inputs) {
  std::vector<int64_t> key;
  for (const Value& input : inputs) {
    key.push_back(FormOf(input));
    for (const TensorView<>& tensor : internal::TensorsOf(input)) {
      key.insert(key.end(),
                 {static_cast<int64_t>(tensor.dtype()), tensor.rank()});
      key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
    }
  }
  return key;
}

// How to run at one set of input shapes.
struct Recipe {
  std::vector<int64_t> key;
  Mode mode = Mode::kLazy;
  std::optional<internal::LabeledPlan> plan;  // For kTrace.
  std::vector<Form> output_forms;
};

// A graph's outputs, with sequences laid end to end.
struct FlatOutputs {
  std::vector<Expr> exprs;
  std::vector<Form> forms;
};

}  // namespace

class Session::State {
 public:
  State(Device device, const SessionOptions& options, Signature signature,
        internal::Graph graph)
      : device(std::move(device)),
        signature(std::move(signature)),
        options_(options),
        graph_(std::move(graph)) {}

  absl::StatusOr<Values> Run(const Values& given, const RunOptions& run) {
    STRIDA_ASSIGN_OR_RETURN(const std::vector<Value> inputs,
                            internal::OrderInputs(signature, given, device));
    std::vector<int64_t> key = KeyOf(inputs);
    std::shared_ptr<const Recipe> recipe = Find(key);
    if (recipe == nullptr) {
      STRIDA_ASSIGN_OR_RETURN(Recipe traced, Trace(inputs, run));
      traced.key = key;
      recipe = Insert(std::move(traced));
    }
    absl::StatusOr<Values> outputs = Follow(*recipe, inputs, run);
    if (outputs.ok() || recipe->mode == Mode::kNodeByNode ||
        !(absl::IsUnimplemented(outputs.status()) ||
          absl::IsOutOfRange(outputs.status()))) {
      return outputs;
    }
    // A fused kernel failed. Going node by node finds which one it was.
    Recipe careful{std::move(key), Mode::kNodeByNode};
    outputs = Follow(careful, inputs, run);
    if (outputs.ok()) Insert(std::move(careful));
    return outputs;
  }

  const Device device;
  const Signature signature;

 private:
  // Lowers the graph, with `to_expr` of each input tensor standing for it.
  absl::StatusOr<FlatOutputs> Lower(
      Interpreter& interpreter, absl::Span<const Value> inputs,
      absl::FunctionRef<Expr(const TensorView<>&)> to_expr) const {
    std::vector<Datum> arguments;
    for (const Value& input : inputs) {
      internal::Cells cells;
      for (const TensorView<>& tensor : internal::TensorsOf(input)) {
        cells.push_back(Datum::Of(to_expr(tensor)).tensor);
      }
      arguments.push_back(input.sequence() ? Datum::Of(cells)
                          : cells.empty()  ? Datum{}
                                           : Datum{cells[0]});
    }
    STRIDA_ASSIGN_OR_RETURN(const std::vector<Datum> results,
                            interpreter.Run(graph_, std::move(arguments)));
    FlatOutputs outputs;
    for (const Datum& result : results) {
      for (const auto& cell : result.cells()) {
        outputs.exprs.push_back(cell->On(device));
      }
      outputs.forms.push_back(result.sequence != nullptr
                                  ? static_cast<Form>(result.sequence->size())
                              : result.is_nothing() ? kNothing
                                                    : kTensor);
    }
    return outputs;
  }

  // Tries to plan the whole graph as one.
  absl::StatusOr<Recipe> Trace(absl::Span<const Value> inputs,
                               const RunOptions& run) const {
    Interpreter interpreter(device, Mode::kTrace, options_, run);
    std::vector<Expr> placeholders;
    absl::StatusOr<FlatOutputs> outputs =
        Lower(interpreter, inputs, [&](const TensorView<>& tensor) {
          return placeholders.emplace_back(
              Placeholder(tensor.shape(), tensor.dtype(), device));
        });
    if (interpreter.needs_data() || (outputs.ok() && outputs->exprs.empty())) {
      return Recipe{};
    }
    STRIDA_RETURN_IF_ERROR(outputs.status());
    auto plan = interpreter.Compile(placeholders, outputs->exprs);
    if (absl::IsUnimplemented(plan.status())) {
      return Recipe{.mode = Mode::kNodeByNode};
    }
    STRIDA_RETURN_IF_ERROR(plan.status());
    return Recipe{
        {}, Mode::kTrace, *std::move(plan), std::move(outputs->forms)};
  }

  absl::StatusOr<Values> Follow(const Recipe& recipe,
                                absl::Span<const Value> inputs,
                                const RunOptions& run) const {
    Interpreter interpreter(device, recipe.mode, options_, run);
    if (recipe.plan) {
      std::vector<TensorView<>> tensors;
      for (const Value& input : inputs) {
        for (TensorView<>& tensor : internal::TensorsOf(input)) {
          tensors.push_back(std::move(tensor));
        }
      }
      return Name(interpreter.Execute(*recipe.plan, tensors),
                  recipe.output_forms);
    }
    STRIDA_ASSIGN_OR_RETURN(
        const FlatOutputs outputs,
        Lower(interpreter, inputs,
              [](const TensorView<>& t) { return Expr(t); }));
    return Name(interpreter.Evaluate(outputs.exprs), outputs.forms);
  }

  // Waits for the outputs, and gives them their names and forms.
  absl::StatusOr<Values> Name(
      const absl::StatusOr<std::vector<Tensor<>>>& tensors,
      absl::Span<const Form> forms) const {
    STRIDA_RETURN_IF_ERROR(tensors.status());
    STRIDA_RETURN_IF_ERROR(internal::Await(*tensors));
    Values outputs;
    auto next = tensors->begin();
    for (size_t i = 0; i < forms.size(); ++i) {
      Value& output = outputs[signature.outputs[i].name];
      if (forms[i] == kTensor) {
        output = *next++;
      } else if (forms[i] != kNothing) {
        output = std::vector<TensorView<>>(next, next + forms[i]);
        next += forms[i];
      }
    }
    return outputs;
  }

  std::shared_ptr<const Recipe> Find(const std::vector<int64_t>& key) {
    const std::scoped_lock lock(mutex_);
    const auto it = std::find_if(recipes_.begin(), recipes_.end(),
                                 [&](const auto& r) { return r->key == key; });
    if (it == recipes_.end()) return nullptr;
    recipes_.splice(recipes_.begin(), recipes_, it);
    return recipes_.front();
  }

  std::shared_ptr<const Recipe> Insert(Recipe recipe) {
    const std::scoped_lock lock(mutex_);
    recipes_.remove_if([&](const auto& old) { return old->key == recipe.key; });
    if (recipes_.size() == kMaxRecipes) recipes_.pop_back();
    return recipes_.emplace_front(std::make_shared<Recipe>(std::move(recipe)));
  }

  const SessionOptions options_;
  const internal::Graph graph_;
  std::mutex mutex_;
  std::list<std::shared_ptr<const Recipe>> recipes_;  // The last used first.
};

absl::StatusOr<Session> Session::Load(std::string_view path,
                                      const Device& device,
                                      const SessionOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const Model model, Model::Open(path));
  absl::StatusOr<Session> session = Load(model, device, options);
  STRIDA_RETURN_IF_ERROR(strida::internal::Annotate(
      strida::internal::Printable(path), session.status()));
  return session;
}

absl::StatusOr<Session> Session::Load(const Model& model, const Device& device,
                                      const SessionOptions& options) {
  STRIDA_RETURN_IF_ERROR(device.Flush());
  STRIDA_ASSIGN_OR_RETURN(Signature signature, model.signature());
  STRIDA_ASSIGN_OR_RETURN(internal::Graph graph,
                          internal::LoadGraph(model, device));
  STRIDA_RETURN_IF_ERROR(internal::CheckSignature(signature));
  return Session(std::make_shared<State>(device, options, std::move(signature),
                                         std::move(graph)));
}

const Signature& Session::signature() const { return state_->signature; }

const Device& Session::device() const { return state_->device; }

absl::StatusOr<Values> Session::Run(const Values& inputs,
                                    const RunOptions& options) const {
  return state_->Run(inputs, options);
}

}  // namespace strida::onnx
