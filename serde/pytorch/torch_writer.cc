#include "strida/serde/pytorch/torch_writer.h"

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/torch_types.h"
#include "strida/serde/writer.h"
#include "strida/serde/zip/zip_writer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using Op = PickleOp;

// Each of these gives the pickle of one value.
std::string Code(Op op) { return {static_cast<char>(op)}; }
std::string Bool(bool value) {
  return Code(value ? Op::kNewTrue : Op::kNewFalse);
}
std::string Int(int64_t value) {
  if (value <= 0xFF) return Code(Op::kBinInt1) + LittleEndian(value, 1);
  if (value <= INT32_MAX) return Code(Op::kBinInt) + LittleEndian(value, 4);
  return Code(Op::kLong1) + LittleEndian(8, 1) + LittleEndian(value, 8);
}
std::string String(std::string_view text) {
  return absl::StrCat(Code(Op::kBinUnicode), LittleEndian(text.size(), 4),
                      text);
}
std::string Global(std::string_view module, std::string_view name) {
  return absl::StrCat(Code(Op::kGlobal), module, "\n", name, "\n");
}
template <typename... Items>
std::string Tuple(const Items&... items) {
  return absl::StrCat(Code(Op::kMark), items..., Code(Op::kTuple));
}
std::string Ints(const Dims& values) {
  std::string items;
  for (const int64_t value : values) items += Int(value);
  return Tuple(items);
}
template <typename... Args>
std::string Call(std::string_view module, std::string_view name,
                 const Args&... args) {
  return Global(module, name) + Tuple(args...) + Code(Op::kReduce);
}

bool CanHold(const Entry& entry) {
  // Quantized integers mean nothing to PyTorch without their scale.
  if (entry.dtype >= DType::kQI8) return false;
  if (entry.dtype == DType::kF4E2M1) {
    return entry.kind == EntryKind::kDense && entry.shape.rank() > 0 &&
           entry.shape.dims().back() % 2 == 0;
  }
  return FindTorchType(&TorchType::dtype, entry.dtype) != nullptr;
}

// The recorded device if torch.load can restore to it.
std::string_view Location(std::string_view device) {
  std::string_view index = device;
  const bool is_known = (absl::ConsumePrefix(&index, "cuda:") ||
                         absl::ConsumePrefix(&index, "mps:")) &&
                        !index.empty() &&
                        std::ranges::all_of(index, absl::ascii_isdigit);
  return is_known || device == "cuda" || device == "mps" ? device : "cpu";
}

// Whether each row's columns rise, as PyTorch demands of CSR.
bool IsCanonical(const std::vector<int64_t>& offsets,
                 const std::vector<int64_t>& columns) {
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    const auto end = columns.begin() + offsets[row + 1];
    if (std::adjacent_find(columns.begin() + offsets[row], end,
                           std::greater_equal()) != end) {
      return false;
    }
  }
  return true;
}

// Writes storages, and gives the pickles of the tensors over them.
class StorageWriter {
 public:
  explicit StorageWriter(ZipWriter& zip) : zip_(zip) {}

  absl::StatusOr<std::string> Dense(const TensorView<>& tensor,
                                    const EntryAttributes& attributes) {
    std::string pickle;
    STRIDA_RETURN_IF_ERROR(WithRaw(tensor, [&](std::string_view bytes) {
      STRIDA_ASSIGN_OR_RETURN(pickle, Raw(bytes, tensor.dtype(),
                                          tensor.shape().dims(), attributes));
      return absl::OkStatus();
    }));
    return pickle;
  }

  absl::StatusOr<std::string> Sparse(const SparseTensor& tensor,
                                     const EntryAttributes& attributes) {
    const EntryAttributes plain = {.device = attributes.device};
    std::string_view layout = "torch.sparse_coo";
    std::string indices;
    if (tensor.format() == SparseFormat::kCoo) {
      STRIDA_ASSIGN_OR_RETURN(indices, Dense(tensor.indices(), plain));
    } else {
      STRIDA_ASSIGN_OR_RETURN(const auto offsets,
                              tensor.row_offsets().ToVector());
      STRIDA_ASSIGN_OR_RETURN(const auto columns, tensor.indices().ToVector());
      if (IsCanonical(offsets, columns)) {
        layout = "torch.sparse_csr";
        STRIDA_ASSIGN_OR_RETURN(indices, Dense(tensor.row_offsets(), plain));
        STRIDA_ASSIGN_OR_RETURN(const std::string more,
                                Dense(tensor.indices(), plain));
        indices += more;
      } else {
        STRIDA_ASSIGN_OR_RETURN(indices, Coordinates(offsets, columns, plain));
      }
    }
    STRIDA_ASSIGN_OR_RETURN(const std::string values,
                            Dense(tensor.values(), plain));
    std::string pickle =
        Call("torch._utils", "_rebuild_sparse_tensor",
             Call("torch.serialization", "_get_layout", String(layout)),
             Tuple(indices, values,
                   Call("torch", "Size", Ints(tensor.shape().dims()))));
    if (!RequiresGrad(tensor.dtype(), attributes)) return pickle;
    return Call("torch._utils", "_rebuild_parameter", pickle, Bool(true),
                NoHooks());
  }

 private:
  static bool RequiresGrad(DType dtype, const EntryAttributes& attributes) {
    return attributes.requires_grad.value_or(false) &&
           (IsFloat(dtype) || IsComplex(dtype));
  }
  static std::string NoHooks() { return Call("collections", "OrderedDict"); }

  absl::StatusOr<std::string> Coordinates(const std::vector<int64_t>& offsets,
                                          const std::vector<int64_t>& columns,
                                          const EntryAttributes& attributes) {
    std::vector<int64_t> indices;
    for (int64_t row = 0; row + 1 < std::ssize(offsets); ++row) {
      indices.resize(offsets[row + 1], row);
    }
    indices.insert(indices.end(), columns.begin(), columns.end());
    return Raw({reinterpret_cast<const char*>(indices.data()),
                indices.size() * sizeof(int64_t)},
               DType::kI64, {2, std::ssize(columns)}, attributes);
  }

  absl::StatusOr<std::string> Raw(std::string_view bytes, DType dtype,
                                  Dims dims,
                                  const EntryAttributes& attributes) {
    const std::string key = absl::StrCat(num_storages_++);
    STRIDA_RETURN_IF_ERROR(zip_.Add("archive/data/" + key, {bytes}));
    if (dtype == DType::kF4E2M1) dims.back() /= 2;
    const TorchType& type = *FindTorchType(&TorchType::dtype, dtype);
    const bool is_typed = !type.storage.empty();
    const std::string storage =
        Tuple(String("storage"),
              is_typed ? Global("torch", type.storage)
                       : Global("torch.storage", "UntypedStorage"),
              String(key), String(Location(attributes.device)),
              Int(std::ssize(bytes) / (is_typed ? SizeOf(dtype) : 1))) +
        Code(Op::kBinPersId);
    return Call("torch._utils",
                is_typed ? "_rebuild_tensor_v2" : "_rebuild_tensor_v3", storage,
                Int(0), Ints(dims), Ints(Layout::Contiguous(dims).strides),
                Bool(RequiresGrad(dtype, attributes)), NoHooks(),
                is_typed ? "" : Global("torch", type.name));
  }

  ZipWriter& zip_;
  int64_t num_storages_ = 0;
};

}  // namespace

absl::Status WriteTorchArchive(const FileContents& contents,
                               const TensorSource& source,
                               const WriteOptions& /*options*/,
                               Output& output) {
  for (const Entry& entry : contents.entries) {
    if (!CanHold(entry)) return CannotHold("pytorch", entry);
  }
  ZipWriter zip(output);
  STRIDA_RETURN_IF_ERROR(zip.Add("archive/version", {"3\n"}));
  STRIDA_RETURN_IF_ERROR(zip.Add("archive/byteorder", {"little"}));
  StorageWriter storages(zip);
  std::string pickle =
      Code(Op::kProto) + LittleEndian(2, 1) + Code(Op::kEmptyDict);
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    const Entry& entry = contents.entries[i];
    std::string value;
    if (entry.kind == EntryKind::kSparse) {
      STRIDA_ASSIGN_OR_RETURN(const SparseTensor tensor, source.sparse(i));
      STRIDA_ASSIGN_OR_RETURN(value, storages.Sparse(tensor, entry.attributes));
    } else {
      STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(i));
      STRIDA_ASSIGN_OR_RETURN(value, storages.Dense(tensor, entry.attributes));
    }
    absl::StrAppend(&pickle, String(entry.name), value, Code(Op::kSetItem));
  }
  STRIDA_RETURN_IF_ERROR(
      zip.Add("archive/data.pkl", {pickle, Code(Op::kStop)}));
  return zip.Finish();
}

}  // namespace strida::internal
