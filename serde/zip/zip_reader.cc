#include "strida/serde/zip/zip_reader.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "miniz.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/zip/crc32.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

constexpr std::string_view kLocalSignature = "PK\3\4";
constexpr size_t kLocalHeaderSize = 30;
// Small enough to be in the cache still when its CRC is taken.
constexpr size_t kChunkSize = size_t{256} << 10;

uint64_t LocalNameSize(std::string_view header) {
  return ReadLittleEndian(header.substr(26, 2));
}

absl::Status DirectoryError(mz_zip_archive& archive) {
  return Invalid("the zip archive is truncated or damaged: ",
                 mz_zip_get_error_string(mz_zip_get_last_error(&archive)));
}

// miniz lists the members, but does not say where their data starts.
absl::StatusOr<Input> Locate(const Input& input,
                             const mz_zip_archive_file_stat& info) {
  STRIDA_ASSIGN_OR_RETURN(
      const Input local,
      input.Slice(info.m_local_header_ofs, kLocalHeaderSize));
  const std::string_view header = local.bytes();
  if (!header.starts_with(kLocalSignature)) {
    return Invalid("its zip header is damaged");
  }
  return input.Slice(info.m_local_header_ofs + kLocalHeaderSize +
                         LocalNameSize(header) +
                         ReadLittleEndian(header.substr(28, 2)),
                     info.m_comp_size);
}

absl::Status CheckReadable(const mz_zip_archive_file_stat& info,
                           int64_t max_decompressed_bytes) {
  if (info.m_is_encrypted != 0) return Invalid("it is encrypted");
  if (info.m_method != 0 && info.m_method != MZ_DEFLATED) {
    return Invalid("zip method ", info.m_method,
                   " is not supported, only stored and deflated");
  }
  if (info.m_method == 0
          ? info.m_uncomp_size != info.m_comp_size
          : info.m_uncomp_size / kMaxDeflateRatio > info.m_comp_size) {
    return Invalid(info.m_comp_size, " bytes cannot hold the ",
                   info.m_uncomp_size, " that it claims");
  }
  if (info.m_method != 0 &&
      std::cmp_greater(info.m_uncomp_size, max_decompressed_bytes)) {
    return Invalid("it decompresses to ", info.m_uncomp_size,
                   " bytes, more than max_decompressed_bytes, ",
                   max_decompressed_bytes);
  }
  return absl::OkStatus();
}

absl::Status CheckCrc(const ZipMember& member, uint32_t crc) {
  if (member.crc.value_or(crc) == crc) return absl::OkStatus();
  return absl::DataLossError("the data is damaged: its CRC does not match");
}

}  // namespace

std::optional<std::string_view> FirstZipName(const Input& input) {
  const std::string_view bytes = input.bytes();
  if (bytes.starts_with("PK\5\6")) return "";
  if (!bytes.starts_with(kLocalSignature) || bytes.size() < kLocalHeaderSize) {
    return std::nullopt;
  }
  return bytes.substr(kLocalHeaderSize, LocalNameSize(bytes));
}

absl::StatusOr<std::vector<ZipMember>> ListZip(const Input& input,
                                               int64_t max_decompressed_bytes) {
  mz_zip_archive archive = {};
  if (mz_zip_reader_init_mem(&archive, input.bytes().data(), input.size(),
                             MZ_ZIP_FLAG_DO_NOT_SORT_CENTRAL_DIRECTORY) == 0) {
    return DirectoryError(archive);
  }
  const absl::Cleanup end = [&] { mz_zip_reader_end(&archive); };
  std::vector<ZipMember> members;
  uint64_t total = 0;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&archive); ++i) {
    mz_zip_archive_file_stat info;
    if (mz_zip_reader_file_stat(&archive, i, &info) == 0) {
      return DirectoryError(archive);
    }
    // The name in `info` may have been cut short.
    const mz_uint size = mz_zip_reader_get_filename(&archive, i, nullptr, 0);
    std::string name(size, '\0');
    mz_zip_reader_get_filename(&archive, i, name.data(), size);
    name.pop_back();
    if (name.ends_with('/')) continue;

    absl::StatusOr<Input> stored = Locate(input, info);
    const absl::Status status =
        stored.ok() ? CheckReadable(info, max_decompressed_bytes)
                    : stored.status();
    if (!status.ok()) {
      return Annotate(absl::StrCat("member ", Quoted(name)), status);
    }
    total += stored->size();
    if (total > input.size()) return Invalid("the zip members overlap");
    members.push_back({std::move(name), *std::move(stored), info.m_uncomp_size,
                       info.m_crc32, info.m_method != 0});
  }
  return members;
}

ZipStream::ZipStream(const ZipMember& member) : member_(member) {
  if (member.is_deflated) {
    inflater_.emplace(member.stored, Inflater::Framing::kRaw);
  }
}

absl::Status ZipStream::CheckLeft(uint64_t size) const {
  if (size <= member_.size - position_) return absl::OkStatus();
  return Invalid("truncated: the member has only ", member_.size, " bytes");
}

absl::Status ZipStream::Read(absl::Span<std::byte> out) {
  STRIDA_RETURN_IF_ERROR(CheckLeft(out.size()));
  for (size_t start = 0; start < out.size(); start += kChunkSize) {
    const absl::Span<std::byte> chunk = out.subspan(start, kChunkSize);
    if (inflater_) {
      STRIDA_ASSIGN_OR_RETURN(const size_t count, inflater_->Read(chunk));
      if (count < chunk.size()) {
        return Invalid("the compressed data ends before its ", member_.size,
                       " bytes");
      }
    } else {
      STRIDA_RETURN_IF_ERROR(member_.stored.Read(position_, chunk));
    }
    position_ += chunk.size();
    if (!member_.crc) continue;
    crc_ = Crc32(crc_, {reinterpret_cast<char*>(chunk.data()), chunk.size()});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ZipStream::ReadString(uint64_t size) {
  STRIDA_RETURN_IF_ERROR(CheckLeft(size));
  // Grows with what really decompresses, whatever the archive claims.
  std::string bytes;
  while (bytes.size() < size) {
    const size_t start = bytes.size();
    bytes.resize(std::min<uint64_t>(size, start + kChunkSize));
    STRIDA_RETURN_IF_ERROR(Read(
        {reinterpret_cast<std::byte*>(&bytes[start]), bytes.size() - start}));
  }
  return bytes;
}

absl::Status ZipStream::Finish() {
  while (position_ < member_.size) {
    STRIDA_RETURN_IF_ERROR(
        ReadString(std::min<uint64_t>(member_.size - position_, kChunkSize))
            .status());
  }
  return CheckCrc(member_, crc_);
}

absl::StatusOr<Input> ZipContent(const ZipMember& member) {
  if (!member.is_deflated) {
    if (!member.crc || member.size == 0) return member.stored;
    // Reports a file that has shrunk, where touching its mapping is fatal.
    std::byte last;
    STRIDA_RETURN_IF_ERROR(member.stored.Read(member.size - 1, {&last, 1}));
    STRIDA_RETURN_IF_ERROR(CheckCrc(member, Crc32(0, member.stored.bytes())));
    return member.stored;
  }
  ZipStream stream(member);
  STRIDA_ASSIGN_OR_RETURN(std::string bytes, stream.ReadString(member.size));
  STRIDA_RETURN_IF_ERROR(stream.Finish());
  return Input::FromString(std::move(bytes));
}

std::string ZipFingerprint(const ZipMember& member) {
  if (member.size > kMaxDigestedBytes) return "";
  const absl::StatusOr<Input> content = ZipContent(member);
  return content.ok() ? Digest(content->bytes()) : "";
}

}  // namespace strida::internal
