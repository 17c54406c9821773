#ifndef STRIDA_TOOLS_CLI_WRITE_FLAGS_H_
#define STRIDA_TOOLS_CLI_WRITE_FLAGS_H_

// What keeps a command that writes from destroying data.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "strida/serde/old_files.h"
#include "strida/serde/reader.h"
#include "strida/tools/cli/usage.h"

namespace strida::cli {

// Whether writing `out` changes what is at `path`. It does through a symbolic
// link or another mount, but a hard link keeps the old bytes.
bool Replaces(const std::string& out, const std::string& path);

// The options of every command that writes a file. With --force, every check
// passes.
struct WriteFlags {
  // Adds --force and --prune.
  void AddTo(Usage& usage);
  // For a save, after which NoteOldFiles lists on stderr what it has left.
  OldFileOptions old_files();
  void NoteOldFiles() const;

  // An error that tells of `problem`, and of the ways out.
  absl::Status Refuse(const std::string& out, std::string_view problem) const;
  // That `out` is not a shard or a data file of `file`, and that pruning takes
  // none of it.
  absl::Status CheckSparesSiblings(const std::string& out,
                                   const TensorFile& file) const;
  // That any file at `out` is of the kind that is being written, which has only
  // tensors or, `with_graph`, is an ONNX model with nodes. If the format
  // `is_by_extension`, that file must open.
  absl::Status CheckReplacesItsLike(const std::string& out, bool with_graph,
                                    bool is_by_extension) const;
  // That `out` does not lead to a blob in Hugging Face's cache, which other
  // revisions and repositories share.
  absl::Status CheckSparesHubCache(const std::string& out) const;

  bool force = false;
  bool prune = false;

 private:
  std::vector<std::string> left_;
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_WRITE_FLAGS_H_
