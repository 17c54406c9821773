#include "idx_format.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/ops.h"

namespace app {
namespace {

using strida::DType;
using strida::Input;

// Then come the rank as a byte, each extent as a big-endian u32, and the data.
constexpr std::string_view kMagic("\0\0\x08", 3);

class IdxReader final : public strida::TensorReader {
 public:
  IdxReader(Input data, strida::Shape shape)
      : data_(std::move(data)), shape_(std::move(shape)) {}

  absl::StatusOr<strida::Tensor<>> Load(
      size_t /*index*/, const strida::Device& device) const override {
    return FillBytes(shape_, DType::kU8, device, [&](absl::Span<std::byte> to) {
      return data_.Read(0, to);
    });
  }

 private:
  Input data_;
  strida::Shape shape_;
};

strida::Match Sniff(const Input& input) {
  return input.bytes().starts_with(kMagic) ? strida::Match::kMaybe
                                           : strida::Match::kNo;
}

absl::StatusOr<strida::OpenedFile> Open(const Input& input,
                                        const strida::ReadOptions&) {
  STRIDA_ASSIGN_OR_RETURN(const Input start, input.Slice(0, 4));
  if (!start.bytes().starts_with(kMagic)) {
    return absl::InvalidArgumentError("not an IDX file of unsigned bytes");
  }
  strida::Dims dims(static_cast<uint8_t>(start.bytes()[3]));
  STRIDA_ASSIGN_OR_RETURN(const Input sizes, input.Slice(4, 4 * dims.size()));
  for (size_t i = 0; i < sizes.size(); ++i) {
    dims[i / 4] = dims[i / 4] * 256 + static_cast<uint8_t>(sizes.bytes()[i]);
  }
  const strida::Shape shape = dims;
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  STRIDA_ASSIGN_OR_RETURN(const Input data,
                          input.Slice(4 + sizes.size(), shape.num_elements()));
  return strida::OpenedFile{
      {.entries = {{.dtype = DType::kU8, .shape = shape}}},
      std::make_unique<IdxReader>(data, shape)};
}

absl::Status Write(const strida::FileContents& contents,
                   const strida::TensorSource& source,
                   const strida::WriteOptions&, strida::Output& output) {
  const strida::Entry& entry = contents.entries[0];
  bool fits = entry.dtype == DType::kU8;
  std::string header(kMagic);
  header += static_cast<char>(entry.shape.rank());
  for (const int64_t extent : entry.shape) {
    fits &= extent <= UINT32_MAX;
    for (int shift = 24; shift >= 0; shift -= 8) {
      header += static_cast<char>(extent >> shift);
    }
  }
  if (!fits) {
    return absl::InvalidArgumentError("IDX cannot hold " + entry.TypeString());
  }
  STRIDA_RETURN_IF_ERROR(output.Write(header));
  STRIDA_ASSIGN_OR_RETURN(const strida::TensorView<> tensor, source.dense(0));
  return WithBytes(tensor, [&](absl::Span<const std::byte> bytes) {
    return output.Write(bytes);
  });
}

}  // namespace

const strida::Format& IdxFormat() {
  static const auto* const kFormat = new strida::Format{
      .name = "idx",
      .extensions = {".idx", "-ubyte"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.named_tensors = false},
  };
  return *kFormat;
}

}  // namespace app
