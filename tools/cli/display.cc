#include "strida/tools/cli/display.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/print/print.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/charts.h"
#include "strida/tools/cli/compare.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/progress.h"
#include "strida/tools/cli/statistics.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

constexpr int kBins = 12;
constexpr int64_t kMaxDensified = int64_t{1} << 24;

bool IsWhole(DType dtype) { return KindOf(dtype) < DTypeKind::kFloat; }

// Integers are read again, since a double may not hold them exactly.
std::string Extreme(const TensorView<>& tensor, double value,
                    int64_t position) {
  if (!IsWhole(tensor.dtype())) return absl::StrFormat("%.6g", value);
  const Dims where = Unravel(position, tensor.shape());
  const auto element =
      tensor.Slice(std::vector<Index>(where.begin(), where.end()));
  return element.ok() ? ToString(*element) : "";
}

// The minimum, maximum, mean, and the counts of NaNs and infinities.
std::vector<std::string> Figures(const TensorView<>& tensor,
                                 const Statistics& s) {
  const bool any = s.num_finite > 0;
  return {any ? Extreme(tensor, s.min, s.min_position) : "-",
          any ? Extreme(tensor, s.max, s.max_position) : "-",
          any ? absl::StrFormat("%.6g", s.mean) : "-", absl::StrCat(s.num_nan),
          absl::StrCat(s.num_infinite)};
}

absl::StatusOr<std::string> HeatMap(const TensorView<>& matrix,
                                    const Screen& screen) {
  const int64_t columns = std::clamp(screen.width - 4, 8, 128);
  STRIDA_ASSIGN_OR_RETURN(const Thumbnail thumbnail,
                          Shrink(matrix, screen.in_color ? 48 : 24, columns));
  const bool is_exact = std::ssize(thumbnail.cells) == matrix.num_elements();
  return absl::StrCat(
      "\nHeat map",
      is_exact ? ""
               : absl::StrCat(" (means over ", thumbnail.rows, " x ",
                              thumbnail.columns, " cells)"),
      "\n", DrawHeatMap(thumbnail, screen.width, screen.in_color));
}

absl::StatusOr<std::string> DisplayNumbers(const TensorView<>& tensor,
                                           const Screen& screen) {
  std::string out = ToString(
      tensor, {.precision = 5, .threshold = 256, .line_width = screen.width});
  out += "\n";
  if (tensor.num_elements() == 0) return out;
  STRIDA_ASSIGN_OR_RETURN(const Statistics stats, Summarize(tensor, kBins));
  const std::vector<std::string> figures = Figures(tensor, stats);
  absl::StrAppend(&out, IsComplex(tensor.dtype()) ? "\nMagnitudes: " : "\n",
                  "min ", figures[0], "   max ", figures[1], "   mean ",
                  figures[2], "   NaN ", figures[3], "   infinite ", figures[4],
                  "\n");
  if (stats.bins.size() > 1) {
    absl::StrAppend(
        &out, "\nHistogram\n",
        DrawHistogram(stats, IsWhole(tensor.dtype()), screen.width));
  }
  if (tensor.rank() == 2) {
    STRIDA_ASSIGN_OR_RETURN(const std::string map, HeatMap(tensor, screen));
    out += map;
  }
  return out;
}

absl::StatusOr<TensorView<>> Sliced(const TensorView<>& tensor,
                                    const std::vector<Index>& slice,
                                    std::string& title) {
  absl::StatusOr<TensorView<>> part = tensor.Slice(slice);
  if (!part.ok()) return internal::Annotate("--slice", part.status());
  if (!slice.empty()) absl::StrAppend(&title, ", sliced to ", part->shape());
  return part;
}

absl::StatusOr<std::string> DisplayStrings(const InputFile& file,
                                           const Entry& entry,
                                           const std::vector<Index>& slice,
                                           std::string title) {
  STRIDA_ASSIGN_OR_RETURN(const auto strings,
                          file.tensors.LoadStrings(entry.name));
  std::vector<int64_t> positions(strings.size());
  std::iota(positions.begin(), positions.end(), 0);
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> all,
                          AsArray(positions, entry.shape, CpuDevice()));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> part, Sliced(all, slice, title));
  STRIDA_ASSIGN_OR_RETURN(positions, part.ToVector<int64_t>());
  constexpr size_t kMaxShown = 100;
  Table table("ll");
  for (size_t i = 0; i < std::min(positions.size(), kMaxShown); ++i) {
    table.Add({Shape(Unravel(positions[i], entry.shape)).ToString(),
               Quoted(strings[positions[i]])});
  }
  if (positions.size() > kMaxShown) table.Add({"..."});
  return absl::StrCat(title, "\n\n", table.ToString());
}

bool IsSmall(const Shape& shape) {
  return shape.Validate().ok() && shape.num_elements() <= kMaxDensified;
}

// All elements of a dense or a small sparse tensor, or else the stored values.
absl::StatusOr<TensorView<>> ReadNumbers(const InputFile& file,
                                         const Entry& entry) {
  if (entry.kind != EntryKind::kSparse) {
    return file.tensors.Map(entry.name, CpuDevice());
  }
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                          file.tensors.LoadSparse(entry.name, CpuDevice()));
  if (!IsSmall(entry.shape)) return sparse.values();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
  return dense.View();
}

}  // namespace

absl::StatusOr<std::string> DisplayTensor(const InputFile& file,
                                          const Entry& entry,
                                          const std::vector<Index>& slice,
                                          const Screen& screen) {
  std::string title =
      Printable(absl::StrCat(file.NameOf(entry), "  ", entry.TypeString()));
  if (entry.kind == EntryKind::kString) {
    return DisplayStrings(file, entry, slice, std::move(title));
  }
  if (entry.kind == EntryKind::kSparse) {
    absl::StrAppend(&title, IsSmall(entry.shape) ? " with " : ", only its ",
                    Counted(entry.num_stored, "stored value"));
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> all, ReadNumbers(file, entry));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> part, Sliced(all, slice, title));
  STRIDA_RETURN_IF_ERROR(CheckExpansion(file.tensors, entry, part));
  STRIDA_ASSIGN_OR_RETURN(const std::string body, DisplayNumbers(part, screen));
  return absl::StrCat(title, "\n\n", body);
}

absl::StatusOr<std::string> DisplayOverview(const InputFile& file) {
  Table table("llrrrrr");
  table.Add({"name", "type", "min", "max", "mean", "NaN", "infinite"});
  Progress progress(file.tensors.entries());
  for (const Entry& entry : file.tensors.entries()) {
    progress.Step(entry.name, entry.num_bytes());
    std::vector<std::string> row;
    if (entry.kind != EntryKind::kString && entry.kind != EntryKind::kOpaque) {
      STRIDA_ASSIGN_OR_RETURN(const auto tensor, ReadNumbers(file, entry));
      STRIDA_RETURN_IF_ERROR(CheckExpansion(file.tensors, entry, tensor));
      STRIDA_ASSIGN_OR_RETURN(const Statistics stats, Summarize(tensor, 1));
      row = Figures(tensor, stats);
    }
    row.insert(row.begin(), {file.NameOf(entry), entry.TypeString()});
    table.Add(std::move(row));
  }
  return table.ToString();
}

}  // namespace strida::cli
