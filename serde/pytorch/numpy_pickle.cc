#include "strida/serde/pytorch/numpy_pickle.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/numpy/npy_array.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

// NumPy has moved its functions from module to module.
bool IsCallOfNumpy(const PickleNode& node, std::string_view name) {
  return node.IsObject() && node.first->kind == Kind::kGlobal &&
         node.first->first->text == name &&
         (node.first->text == "numpy" ||
          node.first->text.starts_with("numpy."));
}

// Python 2 has no type for bytes but its strings.
bool IsData(const PickleNode& node) {
  return node.kind == Kind::kBytes || node.kind == Kind::kString;
}

struct Parts {
  const PickleNode* shape;
  const PickleNode* dtype;
  const PickleNode* data;
  bool is_fortran;
  const PickleNode* axis_order = nullptr;  // A transposition to apply.
  bool is_masked = false;
};

std::optional<Parts> FindParts(const PickleNode& node) {
  // (data, dtype, shape, order[, axis order]), from protocol 5.
  if (IsCallOfNumpy(node, "_frombuffer") && node.args->items.size() >= 4) {
    const std::vector<const PickleNode*>& args = node.args->items;
    const bool is_permuted =
        args.size() > 4 && args[3]->text == "K" && args[4]->IsSequence();
    return Parts{args[2], args[1], args[0], args[3]->text == "F",
                 is_permuted ? args[4] : nullptr};
  }
  // The state is (version, shape, dtype, is_fortran, data[, mask, fill]).
  const bool is_masked = IsCallOfNumpy(node, "_mareconstruct");
  if ((!is_masked && !IsCallOfNumpy(node, "_reconstruct")) ||
      node.state == nullptr ||
      node.state->items.size() != (is_masked ? 7 : 5)) {
    return std::nullopt;
  }
  const std::vector<const PickleNode*>& state = node.state->items;
  return Parts{state[1], state[2], state[4], state[3]->integer != 0,
               nullptr,  is_masked};
}

// As in a .npy header, from dtype(code, ...) with the state (version, order,
// ...). For a type that extends NumPy, such as bfloat16, its name.
std::string Descr(const PickleNode& dtype) {
  if (!IsCallOfNumpy(dtype, "dtype") || dtype.args->items.empty())
    return "unknown";
  const PickleNode& code = *dtype.args->items[0];
  if (code.kind == Kind::kGlobal)
    return std::string(code.first->text.substr(0, 64));
  const bool has_order =
      dtype.state != nullptr && dtype.state->items.size() > 1;
  return absl::StrCat(has_order ? dtype.state->items[1]->text.substr(0, 1) : "",
                      code.text.substr(0, 64));
}

absl::StatusOr<Layout> Transposed(const Layout& layout,
                                  const PickleNode& order) {
  STRIDA_ASSIGN_OR_RETURN(const Dims axes, ParseDims(order, "axis order"));
  Dims size;
  Dims strides;
  for (const int64_t axis : axes) {
    if (axis >= layout.rank() || std::ranges::count(axes, axis) > 1) break;
    size.push_back(layout.shape.dims()[axis]);
    strides.push_back(layout.strides[axis]);
  }
  if (std::ssize(size) != layout.rank()) {
    return Invalid("its axis order does not fit its shape");
  }
  return Layout{std::move(size), std::move(strides)};
}

}  // namespace

bool IsNumpyArray(const PickleNode& node) {
  const std::optional<Parts> parts = FindParts(node);
  return parts && IsData(*parts->data);
}

const PickleNode* NumpyObjects(const PickleNode& node) {
  const std::optional<Parts> parts = FindParts(node);
  return parts && parts->data->kind == Kind::kList ? parts->data : nullptr;
}

absl::StatusOr<TorchTensor> ParseNumpyArray(const PickleNode& node,
                                            const TorchObject& object) {
  const std::optional<Parts> parts = FindParts(node);
  if (!parts) return Invalid("it is not a NumPy array");
  STRIDA_ASSIGN_OR_RETURN(const Shape shape, ParseDims(*parts->shape, "shape"));
  if (parts->is_masked) {
    return OpaqueTensor("masked", shape, "save its data and its mask instead");
  }
  STRIDA_ASSIGN_OR_RETURN(const Input data,
                          object.pickle->BytesOf(*parts->data, object.bytes));
  const std::string descr = Descr(*parts->dtype);
  STRIDA_ASSIGN_OR_RETURN(
      NpyArray array,
      NpyArray::Describe(
          {descr, parts->is_fortran ? Order::kColumnMajor : Order::kRowMajor,
           shape},
          data.size(), std::nullopt));
  // ml_dtypes and PyTorch agree on the names of their narrow floats.
  if (const TorchType* type =
          FindTorchType(&TorchType::name, std::string_view(descr))) {
    STRIDA_RETURN_IF_ERROR(CheckRawSize(type->dtype, shape, data.size()));
    array.entry = {.dtype = type->dtype, .shape = shape};
  }
  TorchTensor tensor = {.entry = array.entry};
  TorchView view = {.storage = std::make_shared<TorchStorage>(data),
                    .dtype = array.entry.dtype,
                    .is_big_endian = array.is_big_endian};
  if (array.entry.kind == EntryKind::kDense) {
    Layout layout = array.layout();
    if (parts->axis_order != nullptr) {
      STRIDA_ASSIGN_OR_RETURN(layout, Transposed(layout, *parts->axis_order));
    }
    STRIDA_RETURN_IF_ERROR(view.Place(std::move(layout)));
    tensor.entry.shape = view.shape();
  } else if (array.entry.kind == EntryKind::kString &&
             parts->axis_order == nullptr) {
    tensor.strings = std::make_shared<NpyArray>(std::move(array));
  } else {
    return OpaqueTensor(descr, shape);
  }
  tensor.views.push_back(std::move(view));
  return tensor;
}

std::optional<NumpyScalar> ParseNumpyScalar(const PickleNode& node) {
  constexpr size_t kMaxSize = 1024;
  // (dtype, data)
  if (!IsCallOfNumpy(node, "scalar") || node.args->items.size() != 2) {
    return std::nullopt;
  }
  const PickleNode& data = *node.args->items[1];
  if (!IsData(data) || data.text.size() > kMaxSize) return std::nullopt;
  const std::string descr = Descr(*node.args->items[0]);
  if (descr.ends_with("U0") || descr.ends_with("S0")) return NumpyScalar{};
  const absl::StatusOr<NpyArray> array =
      NpyArray::Describe({.descr = descr}, data.text.size(), std::nullopt);
  if (!array.ok() || array->entry.kind == EntryKind::kOpaque)
    return std::nullopt;
  std::string bytes(data.text.substr(0, array->item_size));
  if (array->entry.kind == EntryKind::kDense) {
    array->Decode({reinterpret_cast<std::byte*>(bytes.data()), bytes.size()});
    return NumpyScalar{array->entry.dtype, std::move(bytes)};
  }
  const auto strings = array->LoadStrings(Input::FromString(std::move(bytes)));
  if (!strings.ok()) return std::nullopt;
  return NumpyScalar{std::nullopt, strings->front()};
}

}  // namespace strida::internal
