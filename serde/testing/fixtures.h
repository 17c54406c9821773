#ifndef STRIDA_SERDE_TESTING_FIXTURES_H_
#define STRIDA_SERDE_TESTING_FIXTURES_H_

// Help for testing file formats.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"

namespace strida::test {

// Of a file that tools/checks/interop/python/make_fixtures.py wrote.
std::string FixturePath(std::string_view name);
std::string FixtureBytes(std::string_view name);
// What the tool that wrote a fixture says it holds, in the form of Dump.
std::vector<std::string> ExpectedDump(std::string_view name);

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view bytes);
// A new, empty folder; the path ends with a slash.
std::string MakeFolder();

// With the default formats unless `options` has some.
absl::StatusOr<TensorFile> OpenBytes(std::string bytes,
                                     std::string_view name = "",
                                     ReadOptions options = {});
// `file`, written in the format of the extension of `name`.
absl::StatusOr<std::string> Rewrite(const TensorFile& file,
                                    std::string_view name,
                                    WriteOptions options = {});

// Sorted lines of each tensor's name, type and bytes in hex, with sparse ones
// made dense. Fails the test if Load and Map disagree.
absl::StatusOr<std::vector<std::string>> Dump(
    const absl::StatusOr<TensorFile>& file);

// Every truncation of a file must give an error or the same tensors.
void ExpectSurvivesTruncation(const std::string& bytes, std::string_view name,
                              const ReadOptions& options = {});

}  // namespace strida::test

#endif  // STRIDA_SERDE_TESTING_FIXTURES_H_
