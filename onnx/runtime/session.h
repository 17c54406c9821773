#ifndef STRIDA_ONNX_RUNTIME_SESSION_H_
#define STRIDA_ONNX_RUNTIME_SESSION_H_

//   STRIDA_ASSIGN_OR_RETURN(auto session, onnx::Session::Load("m.onnx", gpu));
//   STRIDA_ASSIGN_OR_RETURN(onnx::Values outputs, session.Run({{"x", x}}));
//   TensorView<> y = outputs["y"].tensor();

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/custom_operator.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

// An input or an output of a run: a tensor, a sequence of tensors, or an
// optional that holds nothing. An input may also be sparse. Cheap to copy,
// since it holds views.
class Value {
 public:
  // An optional that holds nothing.
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::convertible_to<TensorView<>> T>
  Value(const T& tensor) : tensor_(tensor) {}
  Value(std::vector<TensorView<>> sequence) : sequence_(std::move(sequence)) {}
  Value(SparseTensor sparse)
      : sparse_(std::make_shared<const SparseTensor>(std::move(sparse))) {}
  // NOLINTEND(google-explicit-constructor)

  // Has no value unless this is a tensor.
  const TensorView<>& tensor() const { return tensor_; }
  // Nothing unless this is a sequence.
  const std::optional<std::vector<TensorView<>>>& sequence() const {
    return sequence_;
  }
  // Null unless this is sparse.
  const std::shared_ptr<const SparseTensor>& sparse() const { return sparse_; }

 private:
  TensorView<> tensor_;
  std::optional<std::vector<TensorView<>>> sequence_;
  std::shared_ptr<const SparseTensor> sparse_;
};

// By the graph's own names.
using Values = std::map<std::string, Value, std::less<>>;

struct SessionOptions {
  // Computes on the CPU the nodes that the device cannot, such as ones in f64
  // on a GPU without it. Otherwise such a node is an error.
  bool allow_cpu_fallback = false;
  // About the most memory for the plans of earlier input shapes. Those of the
  // latest run are kept in any case.
  int64_t plan_cache_bytes = int64_t{64} << 20;
  // These come before the built-in ones, and after the model's own functions.
  std::vector<CustomOperator> operators = {};
};

// What a run did. Runs add to it, so one may be shared by runs in a row.
struct RunReport {
  struct Kernel {
    std::string description;         // For people: the wording may change.
    std::vector<std::string> nodes;  // That it works on, as "name (Conv)".
    int64_t launches = 0;
    absl::Duration time;
    std::vector<std::string> operators;  // Of those nodes, each once: "Conv".
  };

  std::vector<std::string> cpu_fallback_nodes;
  // With RunOptions::profile, in the order of their first launch.
  std::vector<Kernel> kernels;
};

struct RunOptions {
  // Checked between nodes, kernels and a loop's iterations. Past it the run
  // ends with DeadlineExceeded.
  absl::Time deadline = absl::InfiniteFuture();
  RunReport* report = nullptr;
  // Waits for and times each kernel, for `report`, which slows a GPU.
  bool profile = false;
  // Tensors of yours for some of the outputs, which must have their dtypes and
  // shapes and may have any strides. They are written as if every input had
  // been read first, so one may share memory with an input, as a cache's past
  // and present do. After an error their elements are unspecified.
  std::map<std::string, TensorMut<>, std::less<>> outputs = {};
};

// An ONNX model that is ready to run on one device. Cheap to copy; any number
// of threads may run one at once. docs/runtime.md has the operators and limits.
class Session {
 public:
  // Checks the graph and folds its constants. If operators are unsupported, the
  // error is Unimplemented and lists them all. The session copies what it
  // needs, so neither the file nor `model` has to outlive the call.
  static absl::StatusOr<Session> Load(std::string_view path,
                                      const Device& device,
                                      const SessionOptions& options = {});
  static absl::StatusOr<Session> Load(const Model& model, const Device& device,
                                      const SessionOptions& options = {});

  // Moving copies, so that no session is ever empty.
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  const Signature& signature() const;
  const Device& device() const;

  // Computes every output, and waits for the device. The inputs must be on it
  // and match the signature; one that has a default or is optional may be left
  // out. A run at new input shapes first plans the parts that they change.
  // Later runs leave the outputs alone, but one may share an input's memory.
  absl::StatusOr<Values> Run(const Values& inputs,
                             const RunOptions& options = {}) const;

 private:
  class State;

  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_RUNTIME_SESSION_H_
