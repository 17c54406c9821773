// The files that each release wrote still open whole. What they must hold comes
// from the tools that wrote their sources. make_files.sh describes the lists.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/onnx/formats.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/fixtures.h"

namespace strida::test {
namespace {

// A line of a dump, less the tensor's name.
std::string_view Values(std::string_view line) {
  return line.substr(line.find('\t'));
}

void ExpectOpensWhole(const std::filesystem::path& folder,
                      std::string_view row) {
  const std::vector<std::string> fields = absl::StrSplit(row, '\t');
  const auto names = absl::MakeConstSpan(fields).subspan(3);
  std::vector<std::string> wanted = ExpectedDump(fields[2]);
  std::erase_if(wanted, [&](std::string_view line) {
    return !absl::c_linear_search(names, line.substr(0, line.find('\t')));
  });
  ReadOptions options = {.format = fields[1],
                         .formats = onnx::WithOnnxFormats(DefaultFormats())};
  if (fields[1].starts_with("data-serialize")) options.element = DType::kF32;
  if (fields[1].starts_with("tensor-data:bincode"))
    options.burn_version = "0.21";
  const auto found =
      Dump(OpenTensorFile((folder / fields[0]).string(), options));
  ABSL_ASSERT_OK(found);
  ASSERT_EQ(found->size(), names.size());
  if (fields[1].empty()) {
    EXPECT_EQ(*found, wanted);
  } else {
    EXPECT_EQ(Values(found->at(0)), Values(wanted.at(0)));
  }
}

TEST(Released, FilesOpenWhole) {
  int count = 0;
  for (const auto& release :
       std::filesystem::directory_iterator("tools/checks/released")) {
    if (!std::filesystem::exists(release.path() / "files.tsv")) continue;
    const std::string list = ReadFile(release.path() / "files.tsv");
    for (const std::string_view row :
         absl::StrSplit(list, '\n', absl::SkipEmpty())) {
      SCOPED_TRACE(row);
      ExpectOpensWhole(release.path(), row);
      ++count;
    }
  }
  EXPECT_GE(count, 32);
}

}  // namespace
}  // namespace strida::test
