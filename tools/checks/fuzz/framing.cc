#include "strida/tools/checks/fuzz/framing.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/zip/zip_reader.h"
#include "strida/serde/zip/zip_writer.h"

namespace strida::fuzz {
namespace {

constexpr std::string_view kHeaderMark = "<END>";
constexpr std::string_view kMemberMark = "<ZIP>";

}  // namespace

std::string LoosenHeader(std::string_view file, SizeField field) {
  const size_t size =
      internal::ReadLittleEndian(file.substr(field.offset, field.width));
  return std::string(file).insert(field.offset + field.width + size,
                                  kHeaderMark);
}

std::string FrameHeader(std::string_view loose, SizeField field) {
  std::string file(loose);
  const size_t start = field.offset + field.width;
  const size_t end = file.find(kHeaderMark, start);
  if (end == std::string::npos) return file;
  file.erase(end, kHeaderMark.size());
  return file.replace(field.offset, field.width,
                      internal::LittleEndian(end - start, field.width));
}

std::string LoosenZip(std::string_view archive) {
  std::vector<internal::ZipMember> members =
      internal::ListZip(Input::FromString(std::string(archive)), INT64_MAX)
          .value();
  std::string loose;
  for (internal::ZipMember& member : members) {
    member.crc.reset();  // A checkpoint may have none.
    absl::StrAppend(&loose, kMemberMark, member.name, "\n",
                    internal::ZipContent(member).value().bytes());
  }
  return loose;
}

std::string FrameZip(std::string_view loose) {
  if (!absl::ConsumePrefix(&loose, kMemberMark)) return std::string(loose);
  std::string archive;
  Output output = Output::ToString(&archive);
  internal::ZipWriter writer(output);
  for (const std::string_view part : absl::StrSplit(loose, kMemberMark)) {
    const std::pair<std::string_view, std::string_view> member =
        absl::StrSplit(part, absl::MaxSplits('\n', 1));
    // A member with a name that zip cannot hold is left out.
    writer.Add(member.first, {member.second}, loose.size() % 8 == 0)
        .IgnoreError();
  }
  return writer.Finish().ok() && output.Commit().ok() ? archive : "";
}

}  // namespace strida::fuzz
