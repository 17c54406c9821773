#include "strida/serde/pytorch/test_archives.h"

#include "absl/status/status_matchers.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/serde/zip/zip_writer.h"

namespace strida::test {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

std::string StoragePickle() {
  return "(\x8c\7storagectorch\nShortStorage\n\x8c\1k\x8c\6\x63uda:1K\2tQ";
}

std::string TensorPickle(char size) {
  return "ctorch._utils\n_rebuild_tensor\n(" + StoragePickle() + "K\0K"s +
         size + "\x85K\1\x85tR";
}

std::string Zip(const Members& members, bool deflate) {
  std::string bytes;
  Output output = Output::ToString(&bytes);
  internal::ZipWriter zip(output);
  for (const auto& [name, content] : members) {
    ABSL_EXPECT_OK(zip.Add(name, {content}, deflate));
  }
  ABSL_EXPECT_OK(zip.Finish());
  ABSL_EXPECT_OK(output.Commit());
  return bytes;
}

absl::StatusOr<TensorFile> OpenPickle(std::string_view pickle,
                                      std::string_view order) {
  Members members = {{"x/data.pkl", absl::StrCat("\x80\4", pickle, ".")},
                     {"x/byteorder", std::string(order)}};
  if (absl::StrContains(pickle, "storage"))
    members.emplace_back("x/data/k", "abcd");
  return OpenBytes(Zip(members));
}

std::string Repeat(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace strida::test
