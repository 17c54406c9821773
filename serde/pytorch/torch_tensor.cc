#include "strida/serde/pytorch/torch_tensor.h"

#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/pytorch/numpy_pickle.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;
using Args = absl::Span<const PickleNode* const>;

bool IsDense(std::string_view function) {
  return function == "_rebuild_tensor" || function == "_rebuild_tensor_v2" ||
         function == "_rebuild_tensor_v3";
}

bool IsSparse(std::string_view function) {
  return function == "_rebuild_sparse_tensor" ||
         function == "_rebuild_sparse_csr_tensor";
}

// Still on the storages of `tensor`.
TorchTensor MakeOpaque(TorchTensor tensor, std::string_view type,
                       std::string_view advice = "") {
  tensor.entry = OpaqueTensor(type, tensor.entry.shape, advice).entry;
  return tensor;
}

TorchTensor DenseTensor(TorchView view, std::string_view device) {
  TorchTensor tensor;
  tensor.entry = {.dtype = view.dtype,
                  .shape = view.shape(),
                  .attributes = {.device = std::string(device)}};
  tensor.views.push_back(std::move(view));
  return tensor;
}

absl::Status ReadFlags(const PickleNode& metadata, TorchView& view) {
  for (size_t i = 0; metadata.has_keys && i < metadata.items.size(); i += 2) {
    const std::string_view key = metadata.items[i]->text;
    if (i >= 4 || (key != "conj" && key != "neg")) {
      return Invalid("it has the unknown flag ", Quoted(key));
    }
    (key == "conj" ? view.is_conjugated : view.is_negated) =
        metadata.items[i + 1]->integer != 0;
  }
  return absl::OkStatus();
}

// (storage, offset, size, stride[, requires_grad, hooks[, dtype][, metadata]])
absl::StatusOr<TorchTensor> ParseDense(const TorchCall& call,
                                       const TorchObject& object) {
  if (const auto* outer = object.FindOuterTensor(*call.value)) {
    return DenseTensor(outer->view, outer->device);
  }
  const Args args = call.args;
  const bool has_dtype = call.function == "_rebuild_tensor_v3";
  if (!IsDense(call.function) || args.size() < (has_dtype ? 7 : 4)) {
    return Invalid("its arguments are not a tensor's");
  }
  STRIDA_ASSIGN_OR_RETURN(TorchStorageId id, ParseStorageId(*args[0]));
  TorchView view = {.storage = object.FindStorage(*args[0]),
                    .is_big_endian = object.is_big_endian};
  if (view.storage == nullptr) {
    return Invalid("its storage ", Quoted(id.key), " is missing");
  }
  if (has_dtype) {
    if (args[6]->kind != Kind::kGlobal) return Invalid("it has no dtype");
    id.type = {.name = args[6]->first->text};
    if (const TorchType* type = FindTorchType(&TorchType::name, id.type.name)) {
      id.type.dtype = type->dtype;
    }
  }
  Layout layout = {.offset =
                       args[1]->kind == Kind::kInt ? args[1]->integer : -1};
  STRIDA_ASSIGN_OR_RETURN(layout.shape, ParseDims(*args[2], "size"));
  if (!id.type.dtype) {
    return MakeOpaque({{.shape = layout.shape}, {view}}, id.type.name);
  }
  view.dtype = *id.type.dtype;
  STRIDA_ASSIGN_OR_RETURN(layout.strides, ParseDims(*args[3], "stride"));
  STRIDA_RETURN_IF_ERROR(view.Place(std::move(layout), id.offset));
  if (const size_t flags = has_dtype ? 7 : 6; args.size() > flags) {
    STRIDA_RETURN_IF_ERROR(ReadFlags(*args[flags], view));
  }
  const DType dtype = view.dtype;
  const bool is_negated = view.is_negated;
  TorchTensor tensor = DenseTensor(std::move(view), id.device);
  if (is_negated && !IsComplex(dtype) &&
      (!IsFloat(dtype) || IsStorageOnly(dtype))) {
    return MakeOpaque(std::move(tensor), absl::StrCat("negated ", dtype),
                      "save its resolve_neg() instead");
  }
  if (args.size() > 4) {
    tensor.entry.attributes.requires_grad = args[4]->integer != 0;
  }
  return tensor;
}

// (storage, offset, size, stride, (scheme, scales, zero points...), ...)
absl::StatusOr<TorchTensor> ParseQuantized(Args args,
                                           const TorchObject& object) {
  if (args.size() < 5)
    return Invalid("its arguments are not a quantized tensor's");
  STRIDA_ASSIGN_OR_RETURN(const Shape shape, ParseDims(*args[2], "size"));
  TorchTensor tensor = OpaqueTensor(
      "quantized", shape, "save its dequantize() or its int_repr() instead");
  const auto add = [&](const PickleNode& node) {
    if (auto storage = object.FindStorage(node)) {
      tensor.views.push_back({.storage = std::move(storage)});
    }
  };
  add(*args[0]);
  for (const PickleNode* parameter : Args(args[4]->items).subspan(0, 4)) {
    if (const TorchCall call(*parameter); !call.args.empty())
      add(*call.args[0]);
  }
  return tensor;
}

// Gives a tensor that was saved from the host the `dtype` that it had.
TorchTensor WithDType(TorchTensor tensor, const PickleNode& dtype) {
  const std::string_view name =
      dtype.kind == Kind::kGlobal ? dtype.first->text : "unknown";
  const TorchType* type = FindTorchType(&TorchType::name, name);
  Entry& entry = tensor.entry;
  if (entry.kind == EntryKind::kOpaque ||
      (type != nullptr && type->dtype == entry.dtype)) {
    return tensor;
  }
  if (name != "bfloat16" || entry.dtype != DType::kF32 ||
      entry.kind != EntryKind::kDense ||
      tensor.views[0].layout.MayOverlapItself()) {
    const std::string both =
        absl::StrCat(name.substr(0, 32), " stored as ", entry.dtype);
    return MakeOpaque(std::move(tensor), both);
  }
  entry.dtype = DType::kBF16;
  tensor.views[0].is_widened_bf16 = true;
  return tensor;
}

// (layout, (indices..., values, size, ...))
absl::StatusOr<TorchTensor> ParseSparse(Args args, const TorchObject& object) {
  if (args.size() < 2 || !args[0]->IsObject() || args[0]->args->items.empty()) {
    return Invalid("its arguments are not a sparse tensor's");
  }
  const std::string_view layout =
      absl::StripPrefix(args[0]->args->items[0]->text, "torch.sparse_");
  TorchTensor tensor = {
      .compresses_columns = layout == "csc" || layout == "bsc",
      .has_blocks = layout == "bsr" || layout == "bsc"};
  const size_t num_views = layout == "coo" ? 2 : 3;
  const Args parts = args[1]->items;
  if (parts.size() <= num_views ||
      !(layout == "coo" || layout == "csr" || tensor.compresses_columns ||
        tensor.has_blocks)) {
    return Invalid("its sparse layout ", Quoted(layout), " is malformed");
  }
  std::string opaque_type;
  for (const PickleNode* node : parts.first(num_views)) {
    STRIDA_ASSIGN_OR_RETURN(TorchTensor part,
                            ParseDense(TorchCall(*node), object));
    if (part.entry.kind == EntryKind::kOpaque) {
      opaque_type = "sparse " + part.entry.opaque_type;
    }
    tensor.views.push_back(std::move(part.views[0]));
    tensor.entry = std::move(part.entry);
  }
  STRIDA_ASSIGN_OR_RETURN(const Shape shape,
                          ParseDims(*parts[num_views], "size"));
  if (!opaque_type.empty()) {
    tensor.entry.shape = shape;
    return MakeOpaque(std::move(tensor), opaque_type);
  }
  Entry& entry = tensor.entry;
  const int values_rank = entry.shape.rank();
  entry.kind = EntryKind::kSparse;
  entry.num_stored = entry.shape.num_elements();
  entry.attributes.requires_grad.reset();
  entry.shape = shape;
  if (layout == "csr" && entry.shape.rank() == 2 && values_rank == 1) {
    entry.sparse_format = SparseFormat::kCsr;
    if (tensor.views[0].shape().num_elements() - 1 != entry.shape[0]) {
      return Invalid("its row offsets do not fit its size ", entry.shape);
    }
  } else if (layout != "coo" || values_rank > 1) {
    const bool is_batched =
        layout != "coo" && tensor.views[0].shape().rank() > 1;
    const int plain_rank =
        1 + (tensor.has_blocks ? 2 : 0) +
        (is_batched ? tensor.views[0].shape().rank() - 1 : 0);
    entry.original_layout = absl::StrCat(
        is_batched ? "batched " : "", values_rank > plain_rank ? "hybrid " : "",
        absl::AsciiStrToUpper(layout));
  }
  // The indices must be countable in bytes.
  STRIDA_RETURN_IF_ERROR(tensor.views.back().shape().Validate(1024));
  STRIDA_RETURN_IF_ERROR(tensor.views[0].shape().Validate(1024));
  return tensor;
}

absl::StatusOr<TorchTensor> ParseInnermost(const TorchCall& call,
                                           const TorchObject& object) {
  if (IsNumpyArray(*call.value)) return ParseNumpyArray(*call.value, object);
  if (IsSparse(call.function)) return ParseSparse(call.args, object);
  if (call.function == "_rebuild_qtensor")
    return ParseQuantized(call.args, object);
  return ParseDense(call, object);
}

}  // namespace

bool IsTorchTensor(const TorchCall& call, const TorchObject& object) {
  return IsDense(call.function) || IsSparse(call.function) ||
         call.function == "_rebuild_qtensor" || IsNumpyArray(*call.value) ||
         object.FindOuterTensor(*call.value) != nullptr;
}

absl::StatusOr<TorchTensor> ParseTorchTensor(const TorchCall& call,
                                             const TorchObject& object) {
  STRIDA_ASSIGN_OR_RETURN(TorchTensor tensor, ParseInnermost(call, object));
  if (call.dtype != nullptr) tensor = WithDType(std::move(tensor), *call.dtype);
  EntryAttributes& attributes = tensor.entry.attributes;
  if (call.requires_grad) attributes.requires_grad = call.requires_grad;
  if (!call.device.empty()) attributes.device = call.device;
  return tensor;
}

TorchTensor OpaqueTensor(std::string_view type, const Shape& shape,
                         std::string_view advice) {
  return {.entry = {.kind = EntryKind::kOpaque,
                    .shape = shape,
                    .opaque_type = std::string(type.substr(0, 64)),
                    .opaque_advice = std::string(advice)}};
}

absl::StatusOr<Dims> ParseDims(const PickleNode& tuple, std::string_view what) {
  const bool is_size =
      tuple.IsCallOf("torch", "Size") && tuple.args->items.size() == 1;
  const PickleNode& node = is_size ? *tuple.args->items[0] : tuple;
  if (!node.IsSequence() || node.items.size() > kMaxRank) {
    return Invalid("its ", what, " is not a tuple of at most ", kMaxRank,
                   " integers");
  }
  Dims dims;
  for (const PickleNode* item : node.items) {
    if (item->kind != Kind::kInt || item->integer < 0) {
      return Invalid("its ", what, " holds something other than a size");
    }
    dims.push_back(item->integer);
  }
  return dims;
}

}  // namespace strida::internal
