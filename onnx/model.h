#ifndef STRIDA_ONNX_MODEL_H_
#define STRIDA_ONNX_MODEL_H_

//   STRIDA_ASSIGN_OR_RETURN(onnx::Model model, onnx::Model::Open("m.onnx"));
//   STRIDA_ASSIGN_OR_RETURN(Tensor<> w, model.weights().Load("fc.w", gpu));

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/save_options.h"   // IWYU pragma: export
#include "strida/onnx/string_tensor.h"  // IWYU pragma: export
#include "strida/onnx/type.h"           // IWYU pragma: export
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"  // IWYU pragma: export
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

class DataFiles;
class ModelProto;
namespace internal {
struct Document;
}  // namespace internal

// An input or an output of a graph.
struct ValueInfo {
  std::string name;
  Type type;
  bool has_default = false;  // An input that is also an initializer.

  friend bool operator==(const ValueInfo&, const ValueInfo&) = default;
};

struct Signature {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

// An ONNX model. Any number of threads may use the const methods at once, while
// Replace needs the model, and every copy of its weights(), to itself.
class Model {
 public:
  // Maps the file and checks the weights' sizes, without copying their raw or
  // external data. The files must not be changed in place while the model is
  // open; replacing them, as Save does, is safe.
  static absl::StatusOr<Model> Open(std::string_view path);
  static absl::StatusOr<Model> Open(const Input& input);
  // `proto` can have no external data.
  static absl::StatusOr<Model> FromProto(ModelProto proto);

  Model(Model&&) = default;
  Model& operator=(Model&&) = default;

  // The initializers and Constant nodes of the graph, its subgraphs and the
  // functions, under their ONNX names. Where a name recurs, the later weights
  // get "#2", "#3" and so on. The metadata is the model's metadata_props.
  const TensorFile& weights() const { return weights_; }

  absl::StatusOr<Signature> signature() const;
  // The version of each domain's operator set. The default domain is "".
  std::map<std::string, int64_t> opsets() const;
  // How often each operator occurs, also in subgraphs and functions: "Conv",
  // or outside the default domain "com.microsoft.Attention".
  std::map<std::string, int64_t> CountOperators() const;

  // With these two, ToTensor loads any tensor of the model.
  const ModelProto& proto() const;
  const DataFiles& files() const;

  // Copies in new data of the same dtype and shape. A weight stays dense or
  // sparse as it was, whichever is given. After an error nothing has changed.
  absl::Status Replace(std::string_view name, const TensorView<>& tensor);
  absl::Status Replace(std::string_view name, const SparseTensor& tensor);
  absl::Status Replace(std::string_view name, const StringTensor& tensor);

  // Replaces the file whole, or leaves it as it was. All that has not been
  // replaced is unchanged, apart from the places of external data.
  absl::Status Save(std::string_view path,
                    const SaveOptions& options = {}) const;
  // Saves as if the weights named in `contents` had been replaced, fetching
  // them from `source` one at a time. Checks all names and types first.
  absl::Status SaveWith(std::string_view path, const FileContents& contents,
                        const TensorSource& source,
                        const SaveOptions& options = {}) const;

 private:
  Model(std::shared_ptr<internal::Document> document, TensorFile weights);
  static absl::StatusOr<Model> Make(
      absl::StatusOr<std::shared_ptr<internal::Document>> document,
      std::string_view path);
  // The index of the weight that `entry` can replace.
  absl::StatusOr<size_t> PlaceFor(const Entry& entry) const;
  absl::Status Replace(const Entry& entry, const TensorSource& source);

  std::shared_ptr<internal::Document> document_;
  TensorFile weights_;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_MODEL_H_
