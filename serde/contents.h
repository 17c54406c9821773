#ifndef STRIDA_SERDE_CONTENTS_H_
#define STRIDA_SERDE_CONTENTS_H_

// What a tensor file holds, apart from the data. These are value types.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "strida/serde/typed_metadata.h"  // IWYU pragma: export
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida {

enum class EntryKind : uint8_t {
  kDense,
  kSparse,
  kString,     // A tensor of strings.
  kOpaque,     // A tensor of a type that strida lists but cannot load.
  kQuantized,  // An f32 tensor that is stored as blocks of short codes.
};

// "dense", "sparse", "string", "opaque" or "quantized".
std::string_view EntryKindName(EntryKind kind);

// What some formats record about a tensor. Empty where the file is silent.
struct EntryAttributes {
  std::optional<bool> requires_grad = {};
  std::string device = {};  // In PyTorch's spelling: "cpu", "cuda:0", "mps".
  std::string id = {};      // burn's parameter id.

  friend bool operator==(const EntryAttributes&,
                         const EntryAttributes&) = default;
};

// One tensor of a file.
struct Entry {
  // Unique in its file. Empty for a file's only, unnamed tensor.
  std::string name = {};
  EntryKind kind = EntryKind::kDense;
  DType dtype = DType::kU8;  // For dense, sparse and quantized entries.
  Shape shape = {};
  EntryAttributes attributes = {};
  // For sparse entries.
  SparseFormat sparse_format = SparseFormat::kCoo;
  int64_t num_stored = 0;
  // For opaque entries: the file's own name for the type, and any advice.
  std::string opaque_type = {};
  std::string opaque_advice = {};
  // For sparse entries that load as COO: the file's own layout if it is
  // another, such as "CSC". Never written.
  std::string original_layout = {};
  // For quantized entries, and opaque ones that can be copied: ggml's name for
  // their blocks, such as "Q4_K", and the size of all of them.
  std::string block_type = {};
  int64_t block_bytes = 0;

  // "f32[2,3]", "sparse f32[2,3]", "string[4]", "Q8_0[2,32]" or "<M8[ns][4]".
  std::string TypeString() const;
  // The bytes that a dense or sparse entry takes once loaded; otherwise
  // block_bytes.
  int64_t num_bytes() const;

  friend bool operator==(const Entry&, const Entry&) = default;
};

// A value in a file that is not an entry.
struct SkippedValue {
  std::string name;         // "epoch"
  std::string description;  // "int 12"
  // The same for two values only if they are equal. Empty if the reader cannot
  // tell.
  std::string fingerprint = {};
  // Whether it holds a tensor's elements, as a storage that no entry reaches
  // does. A copy without it lacks tensors.
  bool is_tensor_data = false;

  friend bool operator==(const SkippedValue&, const SkippedValue&) = default;
};

using Metadata = std::map<std::string, std::string, std::less<>>;

struct FileContents {
  std::vector<Entry> entries = {};
  Metadata metadata = {};
  std::vector<SkippedValue> skipped = {};  // Never written.
  // Whether the file also has code that uses the tensors, as an ONNX graph or
  // TorchScript does. Never written.
  bool has_program = false;
  // The same for two programs only if they are equal, apart from the entries'
  // values. Empty if the reader cannot tell.
  std::string program_fingerprint = {};
  // Whether the names spell a structure, such as nested dictionaries or a
  // module, that writing the entries in this format would not bring back.
  bool is_flattened = false;
  // Where values have types, as in GGUF, they are here and not in `metadata`.
  TypedMetadata typed_metadata = {};
};

// Both kinds of metadata, the typed one as MetadataValue::ToText gives it.
Metadata MetadataAsText(const FileContents& contents);

}  // namespace strida

#endif  // STRIDA_SERDE_CONTENTS_H_
