#include "strida/tools/checks/fuzz/properties.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tools/checks/fuzz/capped_device.h"
#include "strida/tools/checks/fuzz/inputs.h"

namespace strida::fuzz {
namespace {

using internal::Annotate;
using internal::Quoted;

// Larger tensors are loaded, but are too slow to compare and to write.
constexpr int64_t kMaxComparedBytes = 1 << 14;
constexpr char kCopy[] = "copy";

template <typename... Pieces>
absl::Status Fault(const Pieces&... pieces) {
  return absl::InternalError(absl::StrCat(pieces...));
}

absl::StatusOr<std::string> BytesOf(const TensorView<>& tensor,
                                    const Entry& entry) {
  if (tensor.dtype() != entry.dtype || tensor.shape() != entry.shape) {
    return Fault("the tensor does not fit its entry, ", entry.TypeString());
  }
  std::string bytes;
  if (tensor.num_elements() > kMaxComparedBytes) return bytes;
  STRIDA_RETURN_IF_ERROR(internal::WithRaw(tensor, [&](std::string_view raw) {
    bytes = raw;
    return absl::OkStatus();
  }));
  // Any byte but 0 is true, and some encodings have only one way to say so.
  if (entry.dtype == DType::kBool) {
    for (char& byte : bytes) byte = byte != 0 ? 1 : 0;
  }
  return bytes;
}

absl::StatusOr<std::string> StringsOf(const TensorFile& file,
                                      const Entry& entry) {
  STRIDA_ASSIGN_OR_RETURN(const auto strings, file.LoadStrings(entry.name));
  if (std::ssize(strings) != entry.shape.num_elements()) {
    return Fault(strings.size(), " strings do not fill ", entry.shape);
  }
  std::string bytes;
  for (const std::string& text : strings) {
    absl::StrAppend(&bytes, text.size(), ":", text);
  }
  return bytes;
}

absl::StatusOr<std::string> SparseBytesOf(const TensorFile& file,
                                          const Entry& entry) {
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                          file.LoadSparse(entry.name, Cpu()));
  if (sparse.shape() != entry.shape || sparse.dtype() != entry.dtype) {
    return Fault("the tensor does not fit its entry, ", entry.TypeString());
  }
  if (!entry.shape.Validate(INT64_MAX / kMaxComparedBytes).ok()) return "";
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
  return BytesOf(dense, entry);
}

absl::StatusOr<std::string> BytesOf(const TensorFile& file,
                                    const Entry& entry) {
  if (entry.kind == EntryKind::kString) return StringsOf(file, entry);
  if (entry.kind == EntryKind::kSparse) return SparseBytesOf(file, entry);
  if (entry.kind == EntryKind::kOpaque && !entry.block_type.empty()) {
    STRIDA_ASSIGN_OR_RETURN(const Input blocks, file.MapBlocks(entry.name));
    // A type of unknown size takes in its padding, which a copy may gain.
    return std::string(
        blocks.bytes().substr(0, blocks.bytes().find_last_not_of('\0') + 1));
  }
  const absl::StatusOr<TensorView<>> mapped = file.Map(entry.name, Cpu());
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> loaded, file.Load(entry.name, Cpu()));
  if (!mapped.ok()) return Fault("only Map fails: ", mapped.status().message());
  absl::StatusOr<std::string> bytes = BytesOf(loaded, entry);
  if (bytes != BytesOf(*mapped, entry)) return Fault("Load and Map differ");
  return bytes;
}

// By name, each tensor's type and bytes. The first error is given once all have
// been tried, and a fault at once.
using Dump = std::map<std::string, std::pair<std::string, std::string>>;
absl::StatusOr<Dump> DumpOf(const TensorFile& file) {
  Dump dump;
  absl::Status first_error;
  for (const Entry& entry : file.entries()) {
    absl::StatusOr<std::string> bytes = BytesOf(file, entry);
    if (bytes.ok()) {
      dump[entry.name] = {entry.TypeString(), *std::move(bytes)};
    } else {
      STRIDA_RETURN_IF_ERROR(Refused(bytes.status()).status());
      first_error.Update(bytes.status());
    }
  }
  STRIDA_RETURN_IF_ERROR(first_error);
  return dump;
}

absl::Status Compare(const Dump& before, const Dump& after) {
  if (before.size() != after.size()) {
    return Fault(before.size(), " tensors became ", after.size());
  }
  for (const auto& [name, tensor] : before) {
    // A file's only tensor may lose its name, and an unnamed one takes the
    // file's.
    auto found = after.find(name);
    if (found == after.end()) found = after.find(name.empty() ? kCopy : "");
    if (found == after.end()) return Fault(Quoted(name), " is gone");
    if (found->second != tensor) {
      return Fault(Quoted(name), " has changed, from ", tensor.first, " to ",
                   found->second.first);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRewriting(const TensorFile& file, const Dump& dump,
                            const Format& format) {
  ReadOptions options = AnyFormat();
  options.formats = {&format};
  options.format = format.name;
  options.burn_version = "0.21";
  if (format.name.starts_with("data-serialize") && !dump.empty()) {
    options.element = file.entries()[0].dtype;
  }
  std::string bytes;
  const absl::Status written = WriteTensors(
      Output::ToString(&bytes, kCopy), file.contents(), file.AsSource(Cpu()),
      {.format = options.format,
       .formats = options.formats,
       .burn_version = options.burn_version});
  if (!written.ok()) return Refused(written).status();
  STRIDA_ASSIGN_OR_RETURN(const TensorFile copy,
                          TensorFile::Open(InMemory(bytes, kCopy), options));
  STRIDA_ASSIGN_OR_RETURN(const Dump again, DumpOf(copy));
  if (format.holds.typed_metadata && file.metadata().empty() &&
      copy.typed_metadata() != file.typed_metadata()) {
    return Fault("the metadata has changed");
  }
  return Compare(dump, again);
}

}  // namespace

const Device& Cpu() {
  static const absl::NoDestructor<Device> kCpu(CappedDevice(64 << 20));
  return *kCpu;
}

ReadOptions AnyFormat() {
  return {.formats = DefaultFormats(), .max_decompressed_bytes = 1 << 20};
}

Verdict Refused(const absl::Status& refusal) {
  if (absl::IsInternal(refusal) || absl::IsResourceExhausted(refusal)) {
    return refusal;
  }
  const std::string message = internal::Printable(refusal.message());
  if (message.empty() || message != refusal.message()) {
    return Fault("the message is not printable: ", message);
  }
  return false;
}

Verdict CheckFile(const absl::StatusOr<TensorFile>& file) {
  if (!file.ok()) return Refused(file.status());
  const absl::StatusOr<Dump> dump = DumpOf(*file);
  if (!dump.ok()) return Refused(dump.status());
  if (!dump->empty()) FormatsLoaded().insert(file->format().name);
  // The content picks one other format, which keeps each input quick.
  size_t choice = 0;
  for (const Entry& entry : file->entries()) {
    if (entry.num_bytes() > kMaxComparedBytes) return true;
  }
  for (const auto& [name, tensor] : *dump) {
    for (const char c : name + tensor.first) choice = (choice * 31) + c;
  }
  FormatList others = AnyFormat().formats;
  std::erase_if(others, [&](const Format* format) {
    return !format->write ||
           (dump->size() != 1 && !format->holds.named_tensors);
  });
  for (const Format* format :
       {&file->format(), others[choice % others.size()]}) {
    if (!format->write) continue;
    STRIDA_RETURN_IF_ERROR(Annotate(absl::StrCat("written as ", format->name),
                                    CheckRewriting(*file, *dump, *format)));
  }
  return true;
}

std::set<std::string>& FormatsLoaded() {
  static absl::NoDestructor<std::set<std::string>> names;
  return *names;
}

absl::Status CheckSameTensors(const TensorFile& a, const TensorFile& b) {
  STRIDA_ASSIGN_OR_RETURN(const Dump before, DumpOf(a));
  STRIDA_ASSIGN_OR_RETURN(const Dump after, DumpOf(b));
  return Compare(before, after);
}

}  // namespace strida::fuzz
