#include "strida/serde/pytorch/pytorch.h"

#include <memory>
#include <utility>

#include "absl/base/no_destructor.h"
#include "strida/serde/pytorch/archive.h"
#include "strida/serde/pytorch/flatten.h"
#include "strida/serde/pytorch/torch_sparse.h"
#include "strida/serde/pytorch/torch_tensor.h"
#include "strida/serde/pytorch/torch_writer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::TorchTensor;

class PyTorchReader final : public TensorReader {
 public:
  explicit PyTorchReader(std::vector<TorchTensor> tensors)
      : tensors_(std::move(tensors)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    return tensors_[index].views[0].Load(device);
  }
  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    return tensors_[index].views[0].Map(device);
  }
  absl::StatusOr<SparseTensor> LoadSparse(size_t index,
                                          const Device& device) const override {
    return internal::LoadTorchSparse(tensors_[index], device);
  }

 private:
  std::vector<TorchTensor> tensors_;
};

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const std::vector<internal::TorchObject> objects,
                          internal::OpenTorchArchive(input, options));
  FileContents contents;
  std::vector<TorchTensor> tensors;
  for (const internal::TorchObject& object : objects) {
    contents.has_program |= object.is_script;
    STRIDA_RETURN_IF_ERROR(
        internal::FlattenTorchObject(object, tensors, contents.skipped));
  }
  contents.entries.reserve(tensors.size());
  for (const TorchTensor& tensor : tensors) {
    contents.entries.push_back(tensor.entry);
  }
  return OpenedFile{std::move(contents),
                    std::make_unique<PyTorchReader>(std::move(tensors))};
}

}  // namespace

const Format& PyTorchFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "pytorch",
      .extensions = {".pt", ".pth", ".bin", ".ckpt", ".pth.tar"},
      .sniff = internal::SniffTorchArchive,
      .open = Open,
      .write = internal::WriteTorchArchive,
      .holds = {.sparse = true, .requires_grad = true, .device = true},
  });
  return *kFormat;
}

const Format& TorchScriptFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "torchscript",
      .extensions = {".ot"},
      .sniff = internal::SniffTorchArchive,
      .open = Open,
  });
  return *kFormat;
}

}  // namespace strida
