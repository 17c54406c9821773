#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/contents.h"
#include "strida/serde/input.h"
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
#include "strida/tools/cli/compare_extras.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/losses.h"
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

absl::StatusOr<Finding> CompareStrings(const Side& a, const Side& b) {
  STRIDA_ASSIGN_OR_RETURN(const auto x, a.file.LoadStrings(a.entry.name));
  STRIDA_ASSIGN_OR_RETURN(const auto y, b.file.LoadStrings(b.entry.name));
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i] == y[i]) continue;
    return Finding{Verdict::kDifferent,
                   absl::StrCat("first at ", Shape(Unravel(i, a.entry.shape)),
                                " (", Quoted(x[i]), " vs ", Quoted(y[i]), ")")};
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

bool HaveSameBlocks(const Side& a, const Side& b) {
  if (a.entry.block_type.empty() || a.entry.block_type != b.entry.block_type)
    return false;
  const absl::StatusOr<Input> x = a.file.MapBlocks(a.entry.name);
  const absl::StatusOr<Input> y = b.file.MapBlocks(b.entry.name);
  return x.ok() && y.ok() && x->bytes() == y->bytes();
}

// A file that holds one tensor may have no name for it, or only a made-up one.
bool IsNameless(const TensorFile& file) {
  return file.entries()[0].name.empty() || !file.format().holds.named_tensors;
}

// Then even what cannot be read agrees.
bool HaveSameBytes(const InputFile& a, const InputFile& b) {
  const auto are_same = [](const std::string& x, const std::string& y) {
    const absl::StatusOr<Input> first = Input::FromFile(x);
    const absl::StatusOr<Input> second = Input::FromFile(y);
    return first.ok() && second.ok() && first->bytes() == second->bytes();
  };
  return a.input.bytes() == b.input.bytes() &&
         std::ranges::equal(a.tensors.sibling_paths(),
                            b.tensors.sibling_paths(), are_same);
}

// How a verdict reads in a row, and in the totals. In the order of Verdict.
struct Wording {
  std::string_view row;
  std::string_view total;
};
constexpr Wording kWordings[] = {{"", "equal"},
                                 {"close", "within tolerance"},
                                 {"differs", "different"},
                                 {"unknown", "not compared"},
                                 {"ignored", "ignored"}};

using Findings = std::vector<NamedFinding>;

const NamedFinding* FirstWith(Verdict verdict, const Findings& findings) {
  const auto found = std::ranges::find_if(
      findings, [&](const auto& f) { return f.finding.verdict == verdict; });
  return found == findings.end() ? nullptr : &*found;
}

// Adds a row for each finding but the equal ones. Returns "8 equal, 1
// different".
std::string Tabulate(const Findings& findings, Table& table) {
  std::array<int64_t, std::size(kWordings)> counts = {};
  for (const auto& [name, finding] : findings) {
    const auto index = static_cast<size_t>(finding.verdict);
    ++counts[index];
    if (finding.verdict == Verdict::kEqual) continue;
    table.Add({name, std::string(kWordings[index].row), finding.text});
  }
  std::vector<std::string> totals;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (i > 0 && counts[i] == 0) continue;
    totals.push_back(absl::StrCat(counts[i], " ", kWordings[i].total));
  }
  return absl::StrJoin(totals, ", ");
}

class Diff : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "diff",
        "Compare two files, in any formats",
        {{"A", &a_, "", "A tensor file", true},
         {"B", &b_, "", "The file to compare it with", true},
         {"--rtol", &rtol_, "X", "The error allowed, relative to B (0)"},
         {"--atol", &atol_, "X", "The error allowed, absolutely (0)"},
         {"--tensors-only", &tensors_only_, "",
          "Do not compare graphs, metadata or other values"},
         {"--from-b", &from_b_, "F", "B's format, if it is not --from's"}},
        R"(Tensors are paired by name. Elements agree if |a - b| <= atol + rtol * |b|, or
if both are NaN. Dtypes may differ only if a tolerance is given. Graphs,
metadata and other values must agree too, unless one file's format has no place
for them. The exit code is 0 if everything agrees, 1 if something differs, and 2
if there is no telling.

Examples:
  strida diff model.pt model.safetensors
  strida diff ours.npy output_0.pb --rtol 1e-3 --atol 1e-7)"};
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_RETURN_IF_ERROR(Parse("--rtol", rtol_, allowance_.relative));
    STRIDA_RETURN_IF_ERROR(Parse("--atol", atol_, allowance_.absolute));
    STRIDA_ASSIGN_OR_RETURN(const InputFile a, read_.OpenToCompare(a_));
    if (!from_b_.empty()) read_.from = from_b_;
    STRIDA_ASSIGN_OR_RETURN(const InputFile b, read_.OpenToCompare(b_));
    STRIDA_RETURN_IF_ERROR(CheckListsAllTensors(a.tensors));
    STRIDA_RETURN_IF_ERROR(CheckListsAllTensors(b.tensors));
    STRIDA_RETURN_IF_ERROR(CompareTensors(a, b));
    if (!tensors_only_) extras_ = CompareExtras(a.tensors, b.tensors);
    if (Any(Verdict::kUnknown) && HaveSameBytes(a, b)) SettleUnknownAsEqual();
    const bool differs = Any(Verdict::kDifferent);
    if (!differs) STRIDA_RETURN_IF_ERROR(CheckConclusive(a.tensors, b.tensors));
    Print();
    return differs ? kDifferent : kSuccess;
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

  bool Any(Verdict verdict) const {
    return FirstWith(verdict, tensors_) || FirstWith(verdict, extras_);
  }

  void SettleUnknownAsEqual() {
    for (Findings* findings : {&tensors_, &extras_}) {
      for (auto& [name, finding] : *findings) {
        if (finding.verdict == Verdict::kUnknown) finding = {};
      }
    }
  }

  // That finding no difference means that there is none.
  absl::Status CheckConclusive(const TensorFile& a, const TensorFile& b) const {
    if (const NamedFinding* tensor = FirstWith(Verdict::kUnknown, tensors_)) {
      return internal::Invalid("cannot compare tensor ", Quoted(tensor->name),
                               ": ", tensor->finding.text);
    }
    if (const NamedFinding* extra = FirstWith(Verdict::kUnknown, extras_)) {
      return internal::Invalid(
          "cannot compare ", Quoted(extra->name), " (", extra->finding.text,
          ")",
          tensors_.empty()
              ? ""
              : "; the tensors agree, and --tensors-only compares just them");
    }
    const bool passes_over =
        tensors_only_ ? !CompareExtras(a, b).empty() : Any(Verdict::kIgnored);
    if (!tensors_.empty() || !passes_over) return absl::OkStatus();
    return internal::Invalid("neither file has a tensor to compare");
  }

  void Print() const {
    Table table("lll");
    std::string totals = absl::StrCat(Counted(std::ssize(tensors_), "tensor"),
                                      ": ", Tabulate(tensors_, table));
    const bool is_worth_telling =
        std::ranges::any_of(extras_, [&](const NamedFinding& extra) {
          return tensors_.empty() || extra.finding.verdict != Verdict::kEqual;
        });
    if (is_worth_telling) {
      absl::StrAppend(&totals, "; besides them: ", Tabulate(extras_, table));
    }
    std::cout << table.ToString() << totals << "\n";
  }

  absl::Status CompareTensors(const InputFile& a, const InputFile& b) {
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
        tensors_.push_back({name, {Verdict::kDifferent, "only in " + a_}});
        continue;
      }
      paired[other - others.data()] = true;
      STRIDA_ASSIGN_OR_RETURN(
          const Finding finding,
          ComparePair({a.tensors, entry}, {b.tensors, *other}));
      tensors_.push_back({name, finding});
    }
    for (size_t i = 0; i < others.size(); ++i) {
      if (paired[i]) continue;
      tensors_.push_back(
          {b.NameOf(others[i]), {Verdict::kDifferent, "only in " + b_}});
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Finding> ComparePair(const Side& a, const Side& b) const {
    const std::string types =
        absl::StrCat(a.entry.TypeString(), " vs ", b.entry.TypeString());
    const bool is_text = a.entry.kind == EntryKind::kString;
    if (a.entry.shape != b.entry.shape ||
        is_text != (b.entry.kind == EntryKind::kString)) {
      return Finding{Verdict::kDifferent, types};
    }
    if (HaveSameBlocks(a, b)) return Finding();
    for (const Side* side : {&a, &b}) {
      if (side->entry.kind != EntryKind::kOpaque) continue;
      const std::string& advice = side->entry.opaque_advice;
      return Finding{
          Verdict::kUnknown,
          absl::StrCat(
              side->file.path(), " has ", side->entry.TypeString(), "; ",
              advice.empty() ? "strida cannot load that type" : advice)};
    }
    if (is_text) return CompareStrings(a, b);

    STRIDA_ASSIGN_OR_RETURN(const Comparison result,
                            CompareNumbers(a, b, allowance_));
    bool differs = result.num_outside > 0;
    Finding finding;
    if (result.largest_error > 0) {
      finding.text = absl::StrFormat("largest error %.3g at %v (%s vs %s)",
                                     result.largest_error, Shape(result.where),
                                     result.a, result.b);
    }
    if (differs) {
      absl::StrAppend(&finding.text, ", ",
                      Counted(result.num_outside, "element"), " off");
    }
    if (a.entry.dtype != b.entry.dtype ||
        a.entry.block_type != b.entry.block_type) {
      differs |= rtol_.empty() && atol_.empty();
      finding.text = absl::StrCat(
          types, ", ", finding.text.empty() ? "same values" : finding.text);
    }
    if (!finding.text.empty()) {
      finding.verdict = differs ? Verdict::kDifferent : Verdict::kClose;
    }
    return finding;
  }

  std::string a_;
  std::string b_;
  std::string rtol_;
  std::string atol_;
  std::string from_b_;
  bool tensors_only_ = false;
  ReadFlags read_;
  Allowance allowance_;

  Findings tensors_;
  Findings extras_;
};

}  // namespace

std::unique_ptr<Command> DiffCommand() { return std::make_unique<Diff>(); }

}  // namespace strida::cli
