#include "strida/serde/pytorch/torch_tensor.h"

#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/serde/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;
using Args = absl::Span<const PickleNode* const>;

struct Call {
  std::string_view function;  // In torch._utils; otherwise empty.
  Args args;
  std::optional<bool> requires_grad;  // A parameter's.
  const PickleNode* attributes = nullptr;
};

// Looks through what wraps a tensor: a parameter, a subclass, attributes.
Call Unwrap(const PickleNode& node) {
  if (!node.IsObject()) return {};
  const PickleNode* callable = node.first;
  Call call = {.args = node.args->items};
  for (int depth = 0; depth < 4 && callable->kind == Kind::kGlobal; ++depth) {
    const Args args = call.args;
    const std::string_view name = callable->first->text;
    if (!callable->text.starts_with("torch.")) break;
    if (name.starts_with("_rebuild_from_type") && args.size() >= 3) {
      if (args.size() > 3) call.attributes = args[3];
      callable = args[0];
      call.args = args[2]->items;
    } else if ((name.starts_with("_rebuild_parameter") ||
                name == "Parameter") &&
               args.size() >= 2 && args[0]->IsObject()) {
      call.requires_grad = args[1]->integer != 0;
      if (args.size() > 3) call.attributes = args[3];
      callable = args[0]->first;
      call.args = args[0]->args->items;
    } else {
      if (callable->text == "torch._utils") call.function = name;
      break;
    }
  }
  return call;
}

bool IsDense(std::string_view function) {
  return function == "_rebuild_tensor" || function == "_rebuild_tensor_v2" ||
         function == "_rebuild_tensor_v3";
}

absl::StatusOr<Dims> ParseDims(const PickleNode* node, std::string_view what) {
  if (node->IsCallOf("torch", "Size") && node->args->items.size() == 1) {
    node = node->args->items[0];
  }
  if (!node->IsSequence() || node->items.size() > kMaxRank) {
    return Invalid("its ", what, " is not a tuple of at most ", kMaxRank,
                   " integers");
  }
  Dims dims;
  for (const PickleNode* item : node->items) {
    if (item->kind != Kind::kInt || item->integer < 0) {
      return Invalid("its ", what, " holds something other than a size");
    }
    dims.push_back(item->integer);
  }
  return dims;
}

absl::StatusOr<TorchTensor> Opaque(std::string_view type,
                                   const PickleNode* size,
                                   std::string_view advice = "") {
  TorchTensor tensor;
  tensor.entry.kind = EntryKind::kOpaque;
  tensor.entry.opaque_type = type.substr(0, 64);
  tensor.entry.opaque_advice = advice;
  STRIDA_ASSIGN_OR_RETURN(tensor.entry.shape, ParseDims(size, "size"));
  return tensor;
}

// A view of `storage` from the arguments (storage, offset, size, stride).
absl::Status Place(Args args, const TorchStorageId& id, TorchView& view) {
  Layout& layout = view.layout;
  STRIDA_ASSIGN_OR_RETURN(layout.shape, ParseDims(args[2], "size"));
  STRIDA_ASSIGN_OR_RETURN(layout.strides, ParseDims(args[3], "stride"));
  // A byte of f4 becomes two elements.
  STRIDA_RETURN_IF_ERROR(layout.shape.Validate(
      view.dtype == DType::kF4E2M1 ? 2 : SizeOf(view.dtype)));
  const int64_t offset = args[1]->integer;
  if (args[1]->kind != Kind::kInt || offset < 0 || id.offset < 0 ||
      offset > std::numeric_limits<int64_t>::max() - id.offset) {
    return Invalid("its offset is not a size");
  }
  layout.offset = offset + id.offset;
  if (layout.shape.num_elements() == 0)
    layout = Layout::Contiguous(layout.shape);
  return layout.Validate(static_cast<int64_t>(view.storage.size) /
                         SizeOf(view.dtype));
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
  if (view.is_negated && !IsComplex(view.dtype) &&
      (!IsFloat(view.dtype) || IsStorageOnly(view.dtype))) {
    return Invalid("a lazily negated ", view.dtype, " is not supported");
  }
  return absl::OkStatus();
}

// (storage, offset, size, stride[, requires_grad, hooks[, dtype][, metadata]])
absl::StatusOr<TorchTensor> ParseDense(const Call& call,
                                       const TorchObject& object) {
  const Args args = call.args;
  const bool has_dtype = call.function == "_rebuild_tensor_v3";
  if (!IsDense(call.function) || args.size() < (has_dtype ? 7 : 4)) {
    return Invalid("its arguments are not a tensor's");
  }
  STRIDA_ASSIGN_OR_RETURN(const TorchStorageId id, ParseStorageId(*args[0]));
  const auto storage = object.storages.find(id.key);
  if (storage == object.storages.end()) {
    return Invalid("its storage ", Quoted(id.key), " is missing");
  }
  TorchView view = {.storage = storage->second,
                    .dtype = id.dtype,
                    .is_big_endian = object.is_big_endian};
  if (has_dtype) {
    if (args[6]->kind != Kind::kGlobal) return Invalid("it has no dtype");
    const std::string_view name = args[6]->first->text;
    const TorchType* type = FindTorchType(&TorchType::name, name);
    if (type == nullptr) return Opaque(name, args[2]);
    view.dtype = type->dtype;
  }
  STRIDA_RETURN_IF_ERROR(Place(args, id, view));
  if (const size_t flags = has_dtype ? 7 : 6; args.size() > flags) {
    STRIDA_RETURN_IF_ERROR(ReadFlags(*args[flags], view));
  }
  TorchTensor tensor;
  tensor.entry = {.dtype = view.dtype,
                  .shape = view.shape(),
                  .attributes = {.device = std::string(id.device)}};
  if (args.size() > 4) {
    tensor.entry.attributes.requires_grad = args[4]->integer != 0;
  }
  tensor.views.push_back(std::move(view));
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
  for (const PickleNode* node : parts.first(num_views)) {
    STRIDA_ASSIGN_OR_RETURN(TorchTensor part,
                            ParseDense(Unwrap(*node), object));
    if (part.views.empty())
      return Opaque(part.entry.opaque_type, parts[num_views]);
    tensor.views.push_back(std::move(part.views[0]));
    tensor.entry = std::move(part.entry);
  }
  Entry& entry = tensor.entry;
  const int values_rank = entry.shape.rank();
  entry.kind = EntryKind::kSparse;
  entry.num_stored = entry.shape.num_elements();
  entry.attributes.requires_grad.reset();
  STRIDA_ASSIGN_OR_RETURN(entry.shape, ParseDims(parts[num_views], "size"));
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

}  // namespace

bool IsTorchTensor(const PickleNode& node) {
  const std::string_view function = Unwrap(node).function;
  return IsDense(function) || function == "_rebuild_sparse_tensor" ||
         function == "_rebuild_qtensor";
}

const PickleNode* TorchTensorAttributes(const PickleNode& node) {
  const PickleNode* attributes = Unwrap(node).attributes;
  return attributes != nullptr ? attributes : node.state;
}

absl::StatusOr<TorchTensor> ParseTorchTensor(const PickleNode& node,
                                             const TorchObject& object) {
  const Call call = Unwrap(node);
  if (call.function == "_rebuild_qtensor" && call.args.size() >= 3) {
    return Opaque("quantized", call.args[2],
                  "save its dequantize() or its int_repr() instead");
  }
  absl::StatusOr<TorchTensor> tensor = call.function == "_rebuild_sparse_tensor"
                                           ? ParseSparse(call.args, object)
                                           : ParseDense(call, object);
  if (tensor.ok() && call.requires_grad) {
    tensor->entry.attributes.requires_grad = call.requires_grad;
  }
  return tensor;
}

}  // namespace strida::internal
