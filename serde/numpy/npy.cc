#include "strida/serde/numpy/npy.h"

#include <memory>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/numpy/npy_array.h"
#include "strida/serde/numpy/npy_header.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::NpyArray;

class NpyReader final : public TensorReader {
 public:
  NpyReader(Input input, NpyArray array)
      : input_(std::move(input)), array_(std::move(array)) {}

  absl::StatusOr<Tensor<>> Load(size_t /*index*/,
                                const Device& device) const override {
    return array_.Load(input_, device);
  }
  absl::StatusOr<TensorView<>> Map(size_t /*index*/,
                                   const Device& device) const override {
    return array_.Map(input_, device);
  }
  absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t /*index*/) const override {
    return array_.LoadStrings(input_);
  }

 private:
  Input input_;
  NpyArray array_;
};

Match Sniff(const Input& input) {
  return input.bytes().starts_with(internal::kNpyMagic) ? Match::kYes
                                                        : Match::kNo;
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const uint64_t size,
                          internal::NpyHeaderSize(input.bytes()));
  STRIDA_ASSIGN_OR_RETURN(const Input header, input.Slice(0, size));
  STRIDA_ASSIGN_OR_RETURN(
      const NpyArray array,
      NpyArray::Parse(header.bytes(), input.size(), options.element));
  FileContents contents = {.entries = {array.entry}};
  // numpy.save can be called again on an open file.
  const uint64_t end = array.data_offset + array.data_size;
  if (array.entry.kind != EntryKind::kOpaque && end < input.size()) {
    const std::string_view rest = input.bytes().substr(end);
    contents.skipped.push_back(
        {.name = "(end)",
         .description = absl::StrCat(rest.size(), " bytes after the array"),
         .fingerprint = rest.size() <= internal::kMaxDigestedBytes
                            ? internal::Digest(rest)
                            : "",
         .is_tensor_data = rest.starts_with(internal::kNpyMagic)});
  }
  return OpenedFile{std::move(contents),
                    std::make_unique<NpyReader>(input, array)};
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& /*options*/, Output& output) {
  STRIDA_RETURN_IF_ERROR(internal::CheckNpyTypes("npy", contents));
  return internal::WithNpyArray(
      contents, source, 0, [&](std::string_view header, std::string_view data) {
        STRIDA_RETURN_IF_ERROR(output.Write(header));
        return output.Write(data);
      });
}

}  // namespace

const Format& NpyFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "npy",
      .extensions = {".npy"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.named_tensors = false, .strings = true},
  });
  return *kFormat;
}

}  // namespace strida
