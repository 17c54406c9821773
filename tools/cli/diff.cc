#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/contents.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/compare.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/progress.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

// One side of a comparison.
struct Side {
  absl::StatusOr<SparseTensor> Sparse() const {
    return file.LoadSparse(entry.name, CpuDevice());
  }
  absl::StatusOr<TensorView<>> Dense() const {
    if (entry.kind != EntryKind::kSparse) {
      STRIDA_ASSIGN_OR_RETURN(TensorView<> view,
                              file.Map(entry.name, CpuDevice()));
      STRIDA_RETURN_IF_ERROR(CheckExpansion(file, entry, view));
      return view;
    }
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse, Sparse());
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
    return dense.View();
  }

  const TensorFile& file;
  const Entry& entry;
};

struct Finding {
  bool differs = false;
  std::string text;  // Empty if the two are equal.
};

absl::StatusOr<Finding> CompareStrings(const Side& a, const Side& b) {
  STRIDA_ASSIGN_OR_RETURN(const auto x, a.file.LoadStrings(a.entry.name));
  STRIDA_ASSIGN_OR_RETURN(const auto y, b.file.LoadStrings(b.entry.name));
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i] == y[i]) continue;
    return Finding{
        true, absl::StrCat("first at ", Shape(Unravel(i, a.entry.shape)), " (",
                           Quoted(x[i]), " vs ", Quoted(y[i]), ")")};
  }
  return Finding();
}

absl::StatusOr<Comparison> CompareNumbers(const Side& a, const Side& b,
                                          Allowance allowance) {
  if (a.entry.kind == EntryKind::kSparse && b.entry.kind == a.entry.kind) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor x, a.Sparse());
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor y, b.Sparse());
    return Compare(x, y, allowance);
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> x, a.Dense());
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> y, b.Dense());
  return Compare(x, y, allowance);
}

// A file that holds one tensor may have no name for it, or only a made-up one.
bool IsNameless(const TensorFile& file) {
  return file.entries()[0].name.empty() || !file.format().holds.named_tensors;
}

class Diff : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "diff",
        "Compare the tensors of two files, in any formats",
        {{"A", &a_, "", "A tensor file", true},
         {"B", &b_, "", "The file to compare it with", true},
         {"--rtol", &rtol_, "X", "The error allowed, relative to B (0)"},
         {"--atol", &atol_, "X", "The error allowed, absolutely (0)"},
         {"--from-b", &from_b_, "F", "B's format, if it is not --from's"}},
        R"(Tensors are paired by name. Elements agree if |a - b| <= atol + rtol * |b|, or
if both are NaN. Dtypes may differ only if a tolerance is given. The exit code
is 0 if everything agrees, and otherwise 1.

Examples:
  strida diff model.pt model.safetensors
  strida diff ours.npy output_0.pb --rtol 1e-3 --atol 1e-7)"};
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_RETURN_IF_ERROR(Parse("--rtol", rtol_, allowance_.relative));
    STRIDA_RETURN_IF_ERROR(Parse("--atol", atol_, allowance_.absolute));
    STRIDA_ASSIGN_OR_RETURN(const InputFile a, read_.Open(a_));
    if (!from_b_.empty()) read_.from = from_b_;
    STRIDA_ASSIGN_OR_RETURN(const InputFile b, read_.Open(b_));
    a.NoteSkipped();
    b.NoteSkipped();
    STRIDA_RETURN_IF_ERROR(CompareFiles(a, b));

    std::cout << table_.ToString() << Counted(count_, "tensor") << ": "
              << count_ - close_ - different_ << " equal";
    if (close_ > 0) std::cout << ", " << close_ << " within tolerance";
    if (different_ > 0) std::cout << ", " << different_ << " different";
    std::cout << "\n";
    return different_ > 0 ? kDifferent : kSuccess;
  }

 private:
  static absl::Status Parse(std::string_view option, const std::string& text,
                            double& value) {
    if (text.empty() || (absl::SimpleAtod(text, &value) &&
                         std::isfinite(value) && value >= 0)) {
      return absl::OkStatus();
    }
    return internal::Invalid(option, ": ", Quoted(text),
                             " is not a number of 0 or more");
  }

  absl::Status CompareFiles(const InputFile& a, const InputFile& b) {
    const std::vector<Entry>& others = b.tensors.entries();
    const bool is_one_pair = a.tensors.entries().size() == 1 &&
                             others.size() == 1 &&
                             (IsNameless(a.tensors) || IsNameless(b.tensors));
    std::vector<bool> paired(others.size());
    Progress progress(a.tensors.entries());
    for (const Entry& entry : a.tensors.entries()) {
      const std::string name = a.NameOf(entry);
      progress.Step(name, entry.num_bytes());
      const Entry* other = is_one_pair ? others.data() : b.tensors.Find(name);
      if (other == nullptr) {
        Record(name, {true, "only in " + a_});
        continue;
      }
      paired[other - others.data()] = true;
      STRIDA_ASSIGN_OR_RETURN(
          const Finding finding,
          ComparePair({a.tensors, entry}, {b.tensors, *other}));
      Record(name, finding);
    }
    for (size_t i = 0; i < others.size(); ++i) {
      if (!paired[i]) Record(b.NameOf(others[i]), {true, "only in " + b_});
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Finding> ComparePair(const Side& a, const Side& b) const {
    const std::string types =
        absl::StrCat(a.entry.TypeString(), " vs ", b.entry.TypeString());
    const bool is_text = a.entry.kind == EntryKind::kString;
    if (a.entry.shape != b.entry.shape ||
        is_text != (b.entry.kind == EntryKind::kString)) {
      return Finding{true, types};
    }
    if (is_text) return CompareStrings(a, b);

    STRIDA_ASSIGN_OR_RETURN(const Comparison result,
                            CompareNumbers(a, b, allowance_));
    Finding finding{result.num_outside > 0, ""};
    if (result.largest_error > 0) {
      finding.text = absl::StrFormat("largest error %.3g at %v (%s vs %s)",
                                     result.largest_error, Shape(result.where),
                                     result.a, result.b);
    }
    if (finding.differs) {
      absl::StrAppend(&finding.text, ", ",
                      Counted(result.num_outside, "element"), " off");
    }
    if (a.entry.dtype != b.entry.dtype) {
      finding.differs |= rtol_.empty() && atol_.empty();
      finding.text = absl::StrCat(
          types, ", ", finding.text.empty() ? "same values" : finding.text);
    }
    return finding;
  }

  void Record(const std::string& name, const Finding& finding) {
    ++count_;
    if (finding.text.empty()) return;
    ++(finding.differs ? different_ : close_);
    table_.Add({name, finding.differs ? "differs" : "close", finding.text});
  }

  std::string a_;
  std::string b_;
  std::string rtol_;
  std::string atol_;
  std::string from_b_;
  ReadFlags read_;
  Allowance allowance_;

  Table table_{"lll"};
  int64_t count_ = 0;
  int64_t close_ = 0;
  int64_t different_ = 0;
};

}  // namespace

std::unique_ptr<Command> DiffCommand() { return std::make_unique<Diff>(); }

}  // namespace strida::cli
