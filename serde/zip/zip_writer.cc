#include "strida/serde/zip/zip_writer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/zip/crc32.h"
#include "strida/serde/zip/deflate.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kMax16 = 0xFFFF;
constexpr uint64_t kMax32 = 0xFFFFFFFF;
constexpr uint64_t kAlignment = 64;

std::string U16(uint64_t value) { return LittleEndian(value, 2); }
// A value that does not fit says "see the zip64 field".
std::string U32(uint64_t value) {
  return LittleEndian(std::min(value, kMax32), 4);
}
std::string U64(uint64_t value) { return LittleEndian(value, 8); }

std::string ExtraField(std::string_view id, std::string_view data) {
  return data.empty() ? "" : absl::StrCat(id, U16(data.size()), data);
}

struct Member {
  // The fields that the local and the central header share.
  std::string Fields(std::string_view extra) const {
    constexpr uint64_t kUtf8Flag = 0x800;
    constexpr uint64_t kDeflated = 8;
    constexpr uint64_t kJanuary1980 = 0x21;
    return absl::StrCat(
        U16(kZip64Version), U16(kUtf8Flag), U16(deflate ? kDeflated : 0),
        /*time*/ U16(0), U16(kJanuary1980), U32(crc),
        U32(IsLarge() ? kMax32 : stored_size), U32(IsLarge() ? kMax32 : size),
        U16(name.size()), U16(extra.size()));
  }

  // Decided before compressing, which may add a little.
  bool IsLarge() const { return size >= kMax32 / 2; }
  std::string LargeSizes() const {
    return IsLarge() ? U64(size) + U64(stored_size) : "";
  }

  std::string LocalHeader() const {
    std::string extra = ExtraField(U16(1), LargeSizes());
    // Pads as PyTorch does, with a field of its id.
    const uint64_t end = offset + 30 + name.size() + extra.size() + 4;
    extra +=
        ExtraField("FB", std::string(kAlignment - (end % kAlignment), 'Z'));
    return absl::StrCat("PK\3\4", Fields(extra), name, extra);
  }

  std::string CentralHeader() const {
    const std::string extra = ExtraField(
        U16(1), LargeSizes() + (offset >= kMax32 ? U64(offset) : ""));
    // No comment, the first disk, and no attributes.
    const std::string unused(10, '\0');
    return absl::StrCat("PK\1\2", U16(kZip64Version), Fields(extra), unused,
                        U32(offset), name, extra);
  }

  std::string_view name;
  bool deflate;
  uint64_t offset;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  uint32_t crc = 0;
};

}  // namespace

absl::Status ZipWriter::Add(std::string_view name,
                            absl::Span<const std::string_view> pieces,
                            bool deflate) {
  if (name.size() > kMax16 || name.find('\0') != std::string::npos) {
    return Invalid("a zip member cannot be named ", Quoted(name));
  }
  Member member = {name, deflate, output_.size()};
  for (const std::string_view piece : pieces) {
    member.size += piece.size();
    member.crc = Crc32(member.crc, piece);
  }
  member.stored_size = member.size;
  STRIDA_RETURN_IF_ERROR(output_.Write(member.LocalHeader()));
  if (deflate) {
    const uint64_t start = output_.size();
    STRIDA_RETURN_IF_ERROR(Deflate(pieces, output_));
    member.stored_size = output_.size() - start;
    STRIDA_RETURN_IF_ERROR(
        output_.Overwrite(member.offset, member.LocalHeader()));
  } else {
    for (const std::string_view piece : pieces) {
      STRIDA_RETURN_IF_ERROR(output_.Write(piece));
    }
  }
  directory_ += member.CentralHeader();
  ++num_members_;
  return absl::OkStatus();
}

absl::Status ZipWriter::Finish() {
  const uint64_t start = output_.size();
  const uint64_t size = directory_.size();
  if (num_members_ >= kMax16 || start + size >= kMax32) {
    // The zip64 end record, and its locator.
    absl::StrAppend(&directory_, "PK\6\6", U64(44), U16(kZip64Version),
                    U16(kZip64Version), U32(0), U32(0), U64(num_members_),
                    U64(num_members_), U64(size), U64(start), "PK\6\7", U32(0),
                    U64(start + size), U32(1));
  }
  const std::string count = U16(std::min(num_members_, kMax16));
  absl::StrAppend(&directory_, "PK\5\6", U16(0), U16(0), count, count,
                  U32(size), U32(start), U16(0));
  return output_.Write(directory_);
}

}  // namespace strida::internal
