// The target for GGUF files.

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const std::string name :
       {"blocks", "metadata", "opaque", "plain", "split-00001-of-00003"}) {
    seeds.push_back(ReadFile("serde/gguf/testdata/" + name + ".gguf"));
  }
  return seeds;
}

// That a repacked tensor has the values of the decoded one.
absl::Status CheckRepacking(const TensorFile& file, const Entry& entry) {
  STRIDA_ASSIGN_OR_RETURN(const QuantizedTensor packed,
                          LoadQuantized(file, entry.name, Cpu()));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> unpacked, Eval(Dequantize(packed)));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> decoded, file.Load(entry.name, Cpu()));
  STRIDA_ASSIGN_OR_RETURN(const auto a, unpacked.ToVector<float>());
  STRIDA_ASSIGN_OR_RETURN(const auto b, decoded.ToVector<float>());
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    return absl::InternalError("Load and LoadQuantized differ in " +
                               entry.TypeString());
  }
  return absl::OkStatus();
}

Verdict Check(std::string_view input) {
  const bool is_split = absl::StrContains(input, "split.count");
  const absl::StatusOr<TensorFile> file =
      TensorFile::Open(is_split ? OnDisk(input, "split-00001-of-00003.gguf")
                                : InMemory(input, "x.gguf"),
                       AnyFormat());
  STRIDA_ASSIGN_OR_RETURN(const bool is_accepted, CheckFile(file));
  if (!is_accepted || file->entries().empty()) return is_accepted;
  // The content picks one tensor, which keeps each input quick.
  size_t choice = 0;
  for (const char c : input) choice += c;
  const Entry& entry = file->entries()[choice % file->entries().size()];
  if (entry.kind == EntryKind::kQuantized && entry.block_bytes > 0) {
    STRIDA_RETURN_IF_ERROR(CheckRepacking(*file, entry));
  }
  return true;
}

}  // namespace

Target GgufTarget() { return {"gguf", Seeds, Check}; }

}  // namespace strida::fuzz
