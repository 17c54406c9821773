#include "strida/tools/cli/write_flags.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/io/hub_cache.h"
#include "strida/serde/io/paths.h"
#include "strida/serde/old_files.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/losses.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/cli/usage.h"

namespace strida::cli {
namespace {

std::filesystem::path SystemPath(std::string_view utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

// What the file at `path` has besides tensors, as far as it can be read.
std::vector<std::string> ListUnwritableAt(const std::string& path,
                                          bool with_graph,
                                          bool is_by_extension) {
  std::vector<std::string> unread = {"contents that cannot be read"};
  const absl::StatusOr<Input> input = Input::FromFile(path);
  if (!input.ok()) return {};
  const ReadOptions options = {.formats = AllFormats()};
  if (FormatForReading(*input, options).value_or(nullptr) !=
      &onnx::ModelFormat()) {
    const absl::StatusOr<TensorFile> file = TensorFile::Open(*input, options);
    if (file.ok()) return ListUnwritable(*file);
    // A format that was named, such as bincode, may not open without its name.
    return is_by_extension && input->size() > 0 ? unread
                                                : std::vector<std::string>();
  }
  // A model does not open without its data file, but still has its graph.
  const absl::Cord uncopied = absl::MakeCordFromExternal(input->bytes(), [] {});
  onnx::ModelProto model;
  if (!onnx::Parse(uncopied, model).ok()) return unread;
  if (with_graph || model.graph().node().empty()) return {};
  return {"the graph"};
}

// Whether `path` may be named as the shards and data files of `out` are.
bool IsNamedAfter(const std::string& path, const std::string& out) {
  const std::string_view name = internal::BaseName(path);
  const std::string_view stem = internal::BaseName(out);
  return name.starts_with(stem.substr(0, stem.find('.'))) &&
         (name.ends_with(".data") || absl::StrContains(name, "-of-"));
}

}  // namespace

bool Replaces(const std::string& out, const std::string& path) {
  const std::string a = internal::Resolve(out);
  const std::string b = internal::Resolve(path);
  std::error_code ignored;
  const auto is_same = [&](std::string_view x, std::string_view y) {
    return std::filesystem::equivalent(SystemPath(x), SystemPath(y), ignored);
  };
  if (!is_same(a, b)) return false;
  return std::filesystem::hard_link_count(SystemPath(a), ignored) == 1 ||
         (internal::BaseName(a) == internal::BaseName(b) &&
          is_same(internal::Folder(a), internal::Folder(b)));
}

void WriteFlags::AddTo(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"--force", &force, "", "Write even if that loses data"},
       {"--prune", &prune, "",
        "Remove the shards and data files that are named after the output, if "
        "nothing in its folder uses them"}});
}

OldFileOptions WriteFlags::old_files() {
  return {.remove = prune,
          .on_left = [this](const auto& paths) { left_ = paths; }};
}

void WriteFlags::NoteOldFiles() const {
  for (const std::string& path : left_) {
    const size_t size = Input::FromFile(path).value_or(Input()).size();
    PrintNote(absl::StrCat("left ", path, " (",
                           HumanBytes(static_cast<int64_t>(size)),
                           "), which the new file does not use"));
  }
  if (left_.empty() || prune) return;
  PrintNote(
      "--prune removes those named after the output that nothing in its folder "
      "uses");
}

absl::Status WriteFlags::Refuse(const std::string& out,
                                std::string_view problem) const {
  if (force) return absl::OkStatus();
  return internal::Invalid(Printable(out), ": ", problem, kWaysOut);
}

absl::Status WriteFlags::CheckSparesSiblings(const std::string& out,
                                             const TensorFile& file) const {
  for (const std::string& path : file.sibling_paths()) {
    if (!Replaces(out, path)) continue;
    return Refuse(out, "it holds data of " + Printable(file.path()));
  }
  if (!prune || Replaces(out, std::string(file.path())))
    return absl::OkStatus();
  std::vector<std::string> paths(file.sibling_paths().begin(),
                                 file.sibling_paths().end());
  paths.emplace_back(file.path());
  for (const std::string& path : paths) {
    const std::string beside =
        absl::StrCat(internal::Folder(out), internal::BaseName(path));
    if (!IsNamedAfter(path, out) || !Replaces(beside, path)) continue;
    return Refuse(out, "--prune could remove the input " + Printable(path));
  }
  return absl::OkStatus();
}

absl::Status WriteFlags::CheckReplacesItsLike(const std::string& out,
                                              bool with_graph,
                                              bool is_by_extension) const {
  if (force) return absl::OkStatus();
  const std::vector<std::string> lost =
      ListUnwritableAt(out, with_graph, is_by_extension);
  if (lost.empty()) return absl::OkStatus();
  return Refuse(out, "replacing it would lose " + Listed(lost));
}

absl::Status WriteFlags::CheckSparesHubCache(const std::string& out) const {
  if (!internal::IsHubBlob(internal::Resolve(out))) return absl::OkStatus();
  return Refuse(out,
                "it is a blob of Hugging Face's cache, which other revisions "
                "and models may share");
}

}  // namespace strida::cli
