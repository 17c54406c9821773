#include "strida/serde/testing/fixtures.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/sparse/sparse_ops.h"

namespace strida::test {
namespace {

absl::StatusOr<std::string> BytesOf(const TensorView<>& tensor,
                                    const Entry& entry) {
  EXPECT_EQ(tensor.dtype(), entry.dtype) << entry.name;
  EXPECT_EQ(tensor.shape(), entry.shape) << entry.name;
  std::string bytes;
  STRIDA_RETURN_IF_ERROR(internal::WithRaw(tensor, [&](std::string_view raw) {
    bytes = raw;
    return absl::OkStatus();
  }));
  return bytes;
}

absl::StatusOr<std::string> BytesOf(const TensorFile& file,
                                    const Entry& entry) {
  const Device cpu = CpuDevice();
  if (entry.kind == EntryKind::kString) {
    STRIDA_ASSIGN_OR_RETURN(const auto strings, file.LoadStrings(entry.name));
    EXPECT_EQ(std::ssize(strings), entry.shape.num_elements()) << entry.name;
    return absl::StrJoin(strings, "\n");
  }
  if (entry.kind == EntryKind::kSparse) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                            file.LoadSparse(entry.name, cpu));
    EXPECT_EQ(sparse.num_entries(), entry.num_stored) << entry.name;
    if (!entry.shape.Validate(int64_t{1} << 44).ok()) {
      return absl::OutOfRangeError("too large to make dense");
    }
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
    return BytesOf(dense, entry);
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> loaded, file.Load(entry.name, cpu));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> mapped, file.Map(entry.name, cpu));
  EXPECT_TRUE(loaded.c_contig()) << entry.name;
  absl::StatusOr<std::string> bytes = BytesOf(loaded, entry);
  EXPECT_EQ(bytes, BytesOf(mapped, entry)) << entry.name;
  return bytes;
}

}  // namespace

std::string FixturePath(std::string_view name) {
  return absl::StrCat("serde/testing/data/", name);
}

std::string FixtureBytes(std::string_view name) {
  return ReadFile(FixturePath(name));
}

std::vector<std::string> ExpectedDump(std::string_view name) {
  const std::string table = FixtureBytes("expected.tsv");
  std::vector<std::string> lines;
  for (std::string_view line : absl::StrSplit(table, '\n')) {
    if (absl::ConsumePrefix(&line, absl::StrCat(name, "\t"))) {
      lines.emplace_back(line);
    }
  }
  EXPECT_FALSE(lines.empty()) << name;
  std::ranges::sort(lines);
  return lines;
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

void WriteFile(const std::string& path, std::string_view bytes) {
  EXPECT_TRUE(std::ofstream(path, std::ios::binary) << bytes) << path;
}

std::string MakeFolder() {
  static int count = 0;
  std::string path = absl::StrCat(testing::TempDir(), "folder", count++, "/");
  std::filesystem::remove_all(path);
  std::filesystem::create_directory(path);
  return path;
}

absl::StatusOr<TensorFile> OpenBytes(std::string bytes, std::string_view name,
                                     ReadOptions options) {
  if (options.formats.empty()) options.formats = DefaultFormats();
  return TensorFile::Open(Input::FromString(std::move(bytes), name), options);
}

absl::StatusOr<std::string> Rewrite(const TensorFile& file,
                                    std::string_view name,
                                    WriteOptions options) {
  if (options.formats.empty()) options.formats = DefaultFormats();
  std::string bytes;
  STRIDA_RETURN_IF_ERROR(WriteTensors(Output::ToString(&bytes, name),
                                      file.contents(),
                                      file.AsSource(CpuDevice()), options));
  return bytes;
}

absl::StatusOr<std::vector<std::string>> Dump(
    const absl::StatusOr<TensorFile>& file) {
  if (!file.ok()) return file.status();
  std::vector<std::string> lines;
  for (const Entry& entry : file->entries()) {
    STRIDA_ASSIGN_OR_RETURN(const std::string bytes, BytesOf(*file, entry));
    lines.push_back(
        absl::StrCat(entry.name, "\t", entry.TypeString(), "\t",
                     bytes.empty() ? "-" : absl::BytesToHexString(bytes)));
  }
  std::ranges::sort(lines);
  return lines;
}

void ExpectSurvivesTruncation(const std::string& bytes, std::string_view name,
                              const ReadOptions& options) {
  const auto whole = Dump(OpenBytes(bytes, name, options));
  ASSERT_TRUE(whole.ok()) << whole.status();
  for (size_t size = 0; size < bytes.size(); ++size) {
    const auto part = Dump(OpenBytes(bytes.substr(0, size), name, options));
    if (part.ok()) {
      EXPECT_EQ(*part, *whole) << name << " cut to " << size;
    }
  }
}

}  // namespace strida::test
