// The files that each release wrote still open whole. What they must hold comes
// from the tools that wrote their sources. make_files.sh describes the lists.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_matchers.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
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

absl::StatusOr<TensorFile> Open(const std::filesystem::path& path,
                                ReadOptions options = {}) {
  options.formats = onnx::WithOnnxFormats(DefaultFormats());
  return OpenTensorFile(path.string(), options);
}

// All that the copy's format has a place for, besides the tensors.
void ExpectTheSameNotes(const TensorFile& copy, const TensorFile& source) {
  const Format::Capabilities& holds = copy.format().holds;
  if (holds.metadata) {
    EXPECT_THAT(copy.metadata(), testing::IsSupersetOf(source.metadata()));
  }
  for (const Entry& entry : copy.entries()) {
    const Entry& original = *source.Find(entry.name);
    EXPECT_EQ(entry.kind, original.kind) << entry.name;
    if (copy.format().name == source.format().name) {
      EXPECT_TRUE(entry.attributes == original.attributes) << entry.name;
    }
  }
}

void ExpectOpensWhole(const std::filesystem::path& folder,
                      std::string_view row) {
  const std::vector<std::string> fields = absl::StrSplit(row, '\t');
  const std::string &format = fields[1], &fixture = fields[3];
  const auto names = absl::MakeConstSpan(fields).subspan(4);
  std::vector<std::string> wanted = ExpectedDump(fixture);
  std::erase_if(wanted, [&](std::string_view line) {
    return !absl::c_linear_search(names, line.substr(0, line.find('\t')));
  });
  ReadOptions options = {.format = format, .burn_version = fields[2]};
  if (format.starts_with("data-serialize")) options.element = DType::kF32;
  const auto file = Open(folder / fields[0], options);
  const auto found = Dump(file);
  ABSL_ASSERT_OK(found);
  ASSERT_EQ(found->size(), names.size());
  if (format.empty()) {
    ASSERT_EQ(*found, wanted);
    ExpectTheSameNotes(*file, Open(FixturePath(fixture)).value());
  } else {
    EXPECT_EQ(Values(found->at(0)), Values(wanted.at(0)));
  }
}

std::vector<std::filesystem::path> Releases() {
  std::vector<std::filesystem::path> folders;
  for (const auto& item :
       std::filesystem::directory_iterator("tools/checks/released")) {
    if (item.is_directory()) folders.push_back(item.path());
  }
  EXPECT_FALSE(folders.empty());
  return folders;
}

TEST(Released, FilesOpenWhole) {
  for (const std::filesystem::path& release : Releases()) {
    const std::vector<std::string> rows = absl::StrSplit(
        ReadFile(release / "files.tsv"), '\n', absl::SkipEmpty());
    EXPECT_GE(rows.size(), 42);
    for (const std::string& row : rows) {
      SCOPED_TRACE(row);
      ExpectOpensWhole(release, row);
    }
  }
}

TEST(Released, AModelWithExternalDataOpensWhole) {
  const TensorFile source = Open("examples/digits/model.onnx").value();
  for (const std::filesystem::path& release : Releases()) {
    const auto copy = Open(release / "external.onnx");
    ASSERT_EQ(Dump(copy), Dump(source));
    EXPECT_THAT(copy->sibling_paths(), testing::SizeIs(1));
    EXPECT_EQ(copy->contents().program_fingerprint,
              source.contents().program_fingerprint);
    ExpectTheSameNotes(*copy, source);
  }
}

}  // namespace
}  // namespace strida::test
