#include "strida/serde/pytorch/pytorch.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "strida/serde/pytorch/archive.h"
#include "strida/serde/pytorch/listing.h"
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
  absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t index) const override {
    const TorchTensor& tensor = tensors_[index];
    STRIDA_ASSIGN_OR_RETURN(const Input data,
                            tensor.views[0].storage->Content());
    return tensor.strings->LoadStrings(data);
  }

 private:
  std::vector<TorchTensor> tensors_;
};

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const internal::TorchArchive archive,
                          internal::OpenTorchArchive(input, options));
  STRIDA_ASSIGN_OR_RETURN(internal::TorchListing listing,
                          internal::ListTorchArchive(archive));
  return OpenedFile{
      std::move(listing.contents),
      std::make_unique<PyTorchReader>(std::move(listing.tensors))};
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
