#include "strida/tensor/linalg/shaders/factorizations.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/linalg/shaders/matrices.h"

namespace strida::internal::linalg::shaders {
namespace {

constexpr int64_t kWidestPanel = 32, kWidestBlock = 128;
// A thread's loops take at most about so many turns in a pass.
constexpr int64_t kMostSteps = 40000;
// One column of more rows would take a team of 128 too long.
constexpr int64_t kMostRows = 1 << 21;

int64_t TeamSize(const ShaderList& shaders, int64_t rows) {
  return std::min<int64_t>(
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows))),
      shaders.limits().group_size);
}

// A bound for each of the panel shaders.
int64_t PanelSteps(const ShaderList& shaders, int64_t rows, int64_t columns) {
  return columns * (columns + 3) * (rows / TeamSize(shaders, rows) + 9);
}

absl::StatusOr<int64_t> PanelWidth(const ShaderList& shaders, int64_t rows) {
  if (rows > kMostRows) {
    return absl::UnimplementedError(
        absl::StrCat("a matrix of ", rows,
                     " rows cannot be factored on Vulkan, which takes ",
                     kMostRows, " at most"));
  }
  int64_t width = kWidestPanel;
  while (width > 1 && PanelSteps(shaders, rows, width) > kMostSteps) width /= 2;
  return width;
}

// `pass` is of a shader that includes panel.glsl.
absl::Status AddPanel(ShaderList& shaders, MatrixPass& pass,
                      const Matrices& a) {
  const int64_t team_size = TeamSize(shaders, a.rows());
  pass.Writes("a", a);
  pass->parameters.insert(
      pass->parameters.end(),
      {{"rows", a.rows()}, {"columns", a.columns()}, {"team_size", team_size}});
  return pass.AddTo(shaders, team_size,
                    PanelSteps(shaders, a.rows(), a.columns()) / 2);
}

// How many of `columns` to take first, given the widest that need no split.
int64_t Head(int64_t columns, int64_t panel) {
  if (columns <= panel) return columns;
  const auto half = std::bit_ceil(static_cast<uint64_t>(columns)) / 2;
  return std::min(static_cast<int64_t>(half), kWidestBlock);
}

// Forward substitution, in which the GLSL `finish` makes an element of the
// solution from its `sum` and from `d` of the column `diagonal`.
absl::Status Substitute(ShaderList& shaders, const Matrices& t,
                        const Matrices& diagonal, std::string_view finish,
                        const Matrices& x) {
  if (x.rows() <= kWidestPanel) {
    MatrixPass pass("substitute", x);
    pass.Reads("t", t);
    pass.Reads("diagonal", diagonal);
    pass.Writes("x", x);
    pass->defines.emplace_back("FINISH(sum, d)", finish);
    pass->divisors = {{"columns", x.columns()}};
    pass->parameters = {{"rows", x.rows()}};
    return pass.AddTo(shaders, x.columns(), x.rows() * (x.rows() + 1) / 2);
  }
  for (int64_t begin = 0, end = 0; begin < x.rows(); begin = end) {
    end = begin + Head(x.rows() - begin, kWidestPanel);
    const Matrices block = t.Columns(begin, end);
    STRIDA_RETURN_IF_ERROR(Substitute(shaders, block.Rows(begin, end),
                                      diagonal.Rows(begin, end), finish,
                                      x.Rows(begin, end)));
    STRIDA_RETURN_IF_ERROR(Subtract(shaders, block.RowsFrom(end),
                                    x.Rows(begin, end), x.RowsFrom(end)));
  }
  return absl::OkStatus();
}

// Makes the swaps from `first` to `end`, but not in `skipped` columns there.
absl::Status AddSwaps(ShaderList& shaders, const ShaderArray& pivots,
                      int64_t first, int64_t end, int64_t skipped,
                      const Matrices& x) {
  MatrixPass pass("swap_rows", x);
  pass.Writes("a", x);
  pass->arrays.push_back({"pivots", pivots.Slice(-1, first, end - first)});
  pass->divisors = {{"columns", x.columns() - skipped}};
  pass->parameters = {
      {"first", first}, {"count", end - first}, {"skipped", skipped}};
  return pass.AddTo(shaders, x.columns() - skipped, 2 * (end - first));
}

class Lu {
 public:
  Lu(ShaderList& shaders, const Matrices& a, const ShaderArray& pivots,
     int64_t panel)
      : shaders_(shaders), a_(a), pivots_(pivots), panel_(panel) {}

  // Eliminates the columns from `first` to `last`, in those before `reach`.
  absl::Status Eliminate(int64_t first, int64_t last, int64_t reach) {
    for (int64_t begin = first, end = 0; begin < last; begin = end) {
      end = begin + Head(last - begin, panel_);
      STRIDA_RETURN_IF_ERROR(end - begin <= panel_
                                 ? FactorPanel(begin, end)
                                 : Eliminate(begin, end, end));
      const Matrices block = a_.Columns(begin, end);
      const Matrices rest = a_.Columns(end, reach);
      STRIDA_RETURN_IF_ERROR(SolveLower(shaders_, block.Rows(begin, end),
                                        rest.Rows(begin, end),
                                        /*has_unit_diagonal=*/true));
      STRIDA_RETURN_IF_ERROR(Subtract(shaders_, block.RowsFrom(end),
                                      rest.Rows(begin, end),
                                      rest.RowsFrom(end)));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status FactorPanel(int64_t begin, int64_t end) {
    MatrixPass pass("lu_panel", a_);
    pass->arrays = {{"pivots", pivots_.Slice(-1, begin, end - begin), true}};
    pass->parameters = {{"first", begin}};
    STRIDA_RETURN_IF_ERROR(
        AddPanel(shaders_, pass, a_.Columns(begin, end).RowsFrom(begin)));
    return AddSwaps(shaders_, pivots_, begin, end, end - begin, a_);
  }

  ShaderList& shaders_;
  const Matrices& a_;
  const ShaderArray& pivots_;
  const int64_t panel_;
};

struct Qr {
  // Reduces the columns from `first` to `last`, in those before `reach`.
  absl::Status Reduce(int64_t first, int64_t last, int64_t reach) {
    for (int64_t begin = first, end = 0; begin < last; begin = end) {
      end = begin + Head(last - begin, panel);
      STRIDA_RETURN_IF_ERROR(end - begin <= panel ? FactorPanel(begin, end)
                                                  : Reduce(begin, end, end));
      STRIDA_RETURN_IF_ERROR(Reflect(begin, end, /*inverts=*/true,
                                     a.Columns(end, reach).RowsFrom(begin)));
    }
    return absl::OkStatus();
  }

  absl::Status FactorPanel(int64_t begin, int64_t end) {
    MatrixPass pass("qr_panel", a);
    pass.Writes("v", v.Columns(begin, end).RowsFrom(begin));
    pass.Writes("tau", tau.Rows(begin, end));
    return AddPanel(shaders, pass, a.Columns(begin, end).RowsFrom(begin));
  }

  // Multiplies `c` by the product of those reflectors, or by its inverse. That
  // subtracts v * y, where y[j] = tau[j] * v[:, j]^H * (c - v * the earlier y):
  // a substitution with v^H * v, which needs no triangular factor.
  absl::Status Reflect(int64_t begin, int64_t end, bool inverts,
                       const Matrices& c) {
    if (c.columns() == 0) return absl::OkStatus();
    const Matrices block = v.Columns(begin, end).RowsFrom(begin);
    const Matrices scales = tau.Rows(begin, end);
    const Matrices t = gram.Rows(0, end - begin).Columns(0, end - begin);
    const Matrices y = weights.Rows(0, end - begin).Columns(0, c.columns());
    STRIDA_RETURN_IF_ERROR(Multiply(shaders, block.Adjoint(), block, t));
    STRIDA_RETURN_IF_ERROR(Multiply(shaders, block.Adjoint(), c, y));
    constexpr std::string_view kScaled = "times(sum, d)";
    STRIDA_RETURN_IF_ERROR(
        inverts
            ? Substitute(shaders, t, scales.Adjoint().Transposed(), kScaled, y)
            : Substitute(shaders, t.Rotated(), scales.Flipped(), kScaled,
                         y.Flipped()));
    return Subtract(shaders, block, y, c);
  }

  ShaderList& shaders;
  Matrices a;
  int64_t panel = 0;
  Matrices v = {}, tau = {};         // See qr_panel.comp.
  Matrices gram = {}, weights = {};  // For Reflect.
};

}  // namespace

absl::Status SolveLower(ShaderList& shaders, const Matrices& l,
                        const Matrices& x, bool has_unit_diagonal) {
  return Substitute(shaders, l, l.Diagonal(),
                    has_unit_diagonal ? "sum" : "over(sum, d)", x);
}

absl::Status SolveUpper(ShaderList& shaders, const Matrices& u,
                        const Matrices& x, bool has_unit_diagonal) {
  return SolveLower(shaders, u.Rotated(), x.Flipped(), has_unit_diagonal);
}

absl::Status FactorCholesky(ShaderList& shaders, const Matrices& a) {
  const int64_t size = a.rows();
  if (size <= kWidestPanel) {
    MatrixPass pass("cholesky_panel", a);
    return AddPanel(shaders, pass, a);
  }
  // Each block is brought up to date only when its turn comes, which spares the
  // upper triangle.
  for (int64_t begin = 0, end = 0; begin < size; begin = end) {
    end = begin + Head(size - begin, kWidestPanel);
    const Matrices done = a.Columns(0, begin);
    const Matrices block = a.Columns(begin, end);
    STRIDA_RETURN_IF_ERROR(Subtract(shaders, done.RowsFrom(begin),
                                    done.Rows(begin, end).Adjoint(),
                                    block.RowsFrom(begin)));
    STRIDA_RETURN_IF_ERROR(FactorCholesky(shaders, block.Rows(begin, end)));
    STRIDA_RETURN_IF_ERROR(SolveLower(shaders, block.Rows(begin, end),
                                      block.RowsFrom(end).Adjoint()));
  }
  return absl::OkStatus();
}

absl::Status FactorLu(ShaderList& shaders, const Matrices& a,
                      const ShaderArray& pivots) {
  STRIDA_ASSIGN_OR_RETURN(const int64_t panel, PanelWidth(shaders, a.rows()));
  return Lu(shaders, a, pivots, panel)
      .Eliminate(0, std::min(a.rows(), a.columns()), a.columns());
}

absl::Status SwapRows(ShaderList& shaders, const ShaderArray& pivots,
                      const Matrices& x) {
  const int64_t count = pivots.shape.back();
  for (int64_t first = 0; first < count; first += kMostSteps) {
    STRIDA_RETURN_IF_ERROR(AddSwaps(shaders, pivots, first,
                                    std::min(first + kMostSteps, count), 0, x));
  }
  return absl::OkStatus();
}

absl::Status FactorQr(ShaderList& shaders, const Matrices& a,
                      const Matrices& q) {
  const int64_t count = std::min(a.rows(), a.columns());
  const int64_t block = std::min(count, kWidestBlock);
  const int64_t widest = std::max(a.columns(), q.columns());
  Qr qr = {shaders, a};
  STRIDA_ASSIGN_OR_RETURN(qr.panel, PanelWidth(shaders, a.rows()));
  STRIDA_ASSIGN_OR_RETURN(qr.v, NewMatrices(shaders, a, a.rows(), count));
  STRIDA_ASSIGN_OR_RETURN(qr.tau, NewMatrices(shaders, a, count, 1));
  STRIDA_ASSIGN_OR_RETURN(qr.gram, NewMatrices(shaders, a, block, block));
  STRIDA_ASSIGN_OR_RETURN(qr.weights, NewMatrices(shaders, a, widest, block));
  qr.weights = qr.weights.Transposed();
  STRIDA_RETURN_IF_ERROR(Fill(shaders, qr.v, 0));
  STRIDA_RETURN_IF_ERROR(qr.Reduce(0, count, a.columns()));
  STRIDA_RETURN_IF_ERROR(Fill(shaders, q, 1));
  for (int64_t begin = (count - 1) / block * block; begin >= 0;
       begin -= block) {
    STRIDA_RETURN_IF_ERROR(qr.Reflect(begin, std::min(begin + block, count),
                                      /*inverts=*/false,
                                      q.RowsFrom(begin).ColumnsFrom(begin)));
  }
  return absl::OkStatus();
}

}  // namespace strida::internal::linalg::shaders
