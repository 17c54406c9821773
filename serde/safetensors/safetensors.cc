#include "strida/serde/safetensors/safetensors.h"

#include <memory>
#include <numeric>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/safetensors/header.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

constexpr size_t kSizeField = 8;

struct Stored {
  Input data;
  DType dtype;
  Shape shape;
};

class SafetensorsReader final : public TensorReader {
 public:
  explicit SafetensorsReader(std::vector<Stored> tensors)
      : tensors_(std::move(tensors)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    const auto& [data, dtype, shape] = tensors_[index];
    return internal::LoadRaw(data, dtype, shape, device);
  }
  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    const auto& [data, dtype, shape] = tensors_[index];
    return internal::MapRaw(data, dtype, shape, device);
  }

 private:
  std::vector<Stored> tensors_;
};

uint64_t HeaderSize(const Input& input) {
  return internal::ReadLittleEndian(input.bytes().substr(0, kSizeField));
}

// There is no magic number, only a size and the start of an object.
Match Sniff(const Input& input) {
  if (input.size() <= kSizeField ||
      HeaderSize(input) > internal::kMaxSafetensorsHeader) {
    return Match::kNo;
  }
  std::string_view json =
      absl::StripLeadingAsciiWhitespace(input.bytes().substr(kSizeField, 64));
  if (!json.starts_with('{')) return Match::kNo;
  json = absl::StripLeadingAsciiWhitespace(json.substr(1));
  return json.starts_with('"') || json.starts_with('}') ? Match::kYes
                                                        : Match::kNo;
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& /*options*/) {
  const uint64_t size = HeaderSize(input);
  if (input.size() < kSizeField || size > input.size() - kSizeField) {
    return internal::Invalid("truncated, or not safetensors: a header of ",
                             size, " bytes does not fit in a file of ",
                             input.size());
  }
  const uint64_t start = kSizeField + size;
  STRIDA_ASSIGN_OR_RETURN(
      internal::SafetensorsHeader header,
      internal::ParseSafetensorsHeader(input.bytes().substr(kSizeField, size),
                                       input.size() - start));
  FileContents contents = {.metadata = std::move(header.metadata)};
  contents.entries.reserve(header.items.size());
  std::vector<Stored> tensors;
  tensors.reserve(header.items.size());
  for (auto& [entry, begin, end] : header.items) {
    STRIDA_ASSIGN_OR_RETURN(Input data,
                            input.Slice(start + begin, end - begin));
    tensors.push_back({std::move(data), entry.dtype, entry.shape});
    contents.entries.push_back(std::move(entry));
  }
  return OpenedFile{std::move(contents),
                    std::make_unique<SafetensorsReader>(std::move(tensors))};
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& /*options*/, Output& output) {
  std::vector<size_t> order(contents.entries.size());
  std::iota(order.begin(), order.end(), 0);
  STRIDA_ASSIGN_OR_RETURN(
      const std::string header,
      internal::FormatSafetensorsHeader(contents, absl::MakeSpan(order)));
  STRIDA_RETURN_IF_ERROR(output.Write(header));
  for (const size_t index : order) {
    STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(index));
    STRIDA_RETURN_IF_ERROR(internal::WriteRaw(tensor, output));
  }
  return absl::OkStatus();
}

}  // namespace

const Format& SafetensorsFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "safetensors",
      .extensions = {".safetensors"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.metadata = true},
  });
  return *kFormat;
}

}  // namespace strida
