#include "strida/tensor/linalg/shaders/matrices.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::linalg::shaders {
namespace {

using Use = backend::ShaderProduct::Use;

constexpr backend::ShaderFile kFiles[] = {
#include "strida/tensor/linalg/shaders/files.inc"
};

template <typename Change>
Matrices Changed(Matrices x, Change change) {
  for (ShaderArray& part : x.parts) change(part);
  return x;
}

// Whether the elements of a column lie closer together than those of a row.
bool IsColumnMajor(const Matrices& x) {
  const Dims& strides = x.parts[0].strides;
  return std::abs(strides.end()[-2]) < std::abs(strides.back());
}

bool IsFlipped(const Matrices& x) { return x.parts[0].strides.end()[-2] < 0; }

// Neighbouring threads write neighbouring elements. `from` may be null.
absl::Status AddCopy(ShaderList& shaders, const Matrices* from,
                     const Matrices& to, const Band& band) {
  const bool turns = IsColumnMajor(to);
  const Matrices target = turns ? to.Transposed() : to;
  MatrixPass pass("copy", to);
  pass.Writes("to", target);
  if (from != nullptr) pass.Reads("from", turns ? from->Transposed() : *from);
  pass->defines.emplace_back("HAS_SOURCE", from != nullptr ? "1" : "0");
  pass->divisors = {{"rows", target.rows()}, {"columns", target.columns()}};
  pass->parameters = {{"lowest", turns ? -band.highest : band.lowest},
                      {"highest", turns ? -band.lowest : band.highest},
                      {"diagonal", band.diagonal}};
  return pass.AddTo(shaders, to.rows() * to.columns(), 1);
}

// A complex product is four real ones.
absl::Status AddProduct(ShaderList& shaders, const Matrices& a,
                        const Matrices& b, const Matrices& c, bool subtracts) {
  // The product is fastest forward along rows.
  if (IsColumnMajor(c)) {
    return AddProduct(shaders, b.Transposed(), a.Transposed(), c.Transposed(),
                      subtracts);
  }
  if (IsFlipped(c)) {
    return AddProduct(shaders, a.Flipped(), b, c.Flipped(), subtracts);
  }
  if (IsFlipped(b)) {
    return AddProduct(shaders, a.Transposed().Flipped().Transposed(),
                      b.Flipped(), c, subtracts);
  }
  for (size_t part = 0; part < c.parts.size(); ++part) {
    // A product can replace only with its own sign, so such a term goes first.
    const auto is_negative = [&](size_t i) {
      const size_t j = i ^ part;
      return ((i & j) != 0) ^ (i == 1 && a.is_conjugate) ^
             (j == 1 && b.is_conjugate) ^ (part == 1 && c.is_conjugate) ^
             subtracts;
    };
    for (size_t turn = 0; turn < c.parts.size(); ++turn) {
      const size_t i = !subtracts && is_negative(0) ? 1 - turn : turn;
      const Use use = is_negative(i)            ? Use::kSubtract
                      : turn == 0 && !subtracts ? Use::kReplace
                                                : Use::kAdd;
      STRIDA_RETURN_IF_ERROR(shaders.Multiply(
          {a.parts[i], b.parts[i ^ part], c.parts[part], use}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Dims Matrices::batch() const {
  return Dims(parts[0].shape.begin(), parts[0].shape.end() - 2);
}

int64_t Matrices::count() const { return Shape(batch()).num_elements(); }

Matrices Matrices::Rows(int64_t begin, int64_t end) const {
  return Changed(*this,
                 [&](ShaderArray& x) { x = x.Slice(-2, begin, end - begin); });
}

Matrices Matrices::Columns(int64_t begin, int64_t end) const {
  return Transposed().Rows(begin, end).Transposed();
}

Matrices Matrices::Transposed() const {
  return Changed(*this, [](ShaderArray& x) { x = x.Transposed(); });
}

Matrices Matrices::Adjoint() const {
  return {Transposed().parts, !is_conjugate};
}

Matrices Matrices::Diagonal() const {
  return Changed(*this, [&](ShaderArray& x) {
    x.shape.end()[-2] = std::min(rows(), columns());
    x.shape.back() = 1;
    x.strides.end()[-2] += x.strides.back();
  });
}

Matrices Matrices::Flipped() const {
  return Changed(*this, [&](ShaderArray& x) {
    int64_t& stride = x.strides.end()[-2];
    x.offset += (rows() - 1) * stride;
    stride = -stride;
  });
}

absl::StatusOr<Matrices> NewMatrices(ShaderList& shaders, const Matrices& model,
                                     int64_t rows, int64_t columns) {
  Dims shape = model.batch();
  shape.insert(shape.end(), {columns, rows});
  Matrices x = {model.parts};
  for (ShaderArray& part : x.parts) {
    STRIDA_ASSIGN_OR_RETURN(part, shaders.Scratch(part.dtype, shape));
  }
  return x.Transposed();
}

MatrixPass::MatrixPass(std::string_view name, const Matrices& model)
    : count_(model.count()) {
  const bool is_f64 = model.parts[0].dtype == DType::kF64;
  const bool is_complex = model.parts.size() == 2;
  const char* real = is_f64 ? "double" : "float";
  const char* pair = is_f64 ? "dvec2" : "vec2";
  pass_ = {.name = name,
           .files = kFiles,
           .defines = {{"Real", real},
                       {"Number", is_complex ? pair : real},
                       {"IS_COMPLEX", is_complex ? "1" : "0"}},
           .batch = model.batch()};
  step_work_ = (is_f64 ? 128 : 96) * (is_complex ? 3 : 1);
}

void MatrixPass::Reads(const std::string& name, const Matrices& x) {
  Bind(name, x, /*is_written=*/false);
}

void MatrixPass::Writes(const std::string& name, const Matrices& x) {
  Bind(name, x, /*is_written=*/true);
}

void MatrixPass::Bind(const std::string& name, const Matrices& x,
                      bool is_written) {
  pass_.arrays.push_back({name, x.parts[0], is_written});
  if (x.parts.size() == 1) return;
  pass_.arrays.push_back({name + "_imag", x.parts[1], is_written});
  pass_.defines.emplace_back(name + "_imag_sign", x.is_conjugate ? "-1" : "1");
}

absl::Status MatrixPass::AddTo(ShaderList& shaders, int64_t threads,
                               int64_t steps) {
  const int group_size = shaders.limits().group_size;
  pass_.groups = (count_ * threads + group_size - 1) / group_size;
  pass_.work = static_cast<double>(pass_.groups * group_size) *
               static_cast<double>(steps) * step_work_;
  return shaders.Add(pass_);
}

absl::Status Copy(ShaderList& shaders, const Matrices& from, const Matrices& to,
                  Band band) {
  return AddCopy(shaders, &from, to, band);
}

absl::Status Fill(ShaderList& shaders, const Matrices& to, int diagonal) {
  return AddCopy(shaders, nullptr, to, {.diagonal = diagonal});
}

absl::Status Multiply(ShaderList& shaders, const Matrices& a, const Matrices& b,
                      const Matrices& c) {
  return AddProduct(shaders, a, b, c, /*subtracts=*/false);
}

absl::Status Subtract(ShaderList& shaders, const Matrices& a, const Matrices& b,
                      const Matrices& c) {
  return AddProduct(shaders, a, b, c, /*subtracts=*/true);
}

absl::Status CheckDiagonal(ShaderList& shaders, const Matrices& x,
                           std::function<absl::Status(int64_t)> explain) {
  STRIDA_ASSIGN_OR_RETURN(const ShaderArray first,
                          shaders.Scratch(DType::kU32, {}));
  const Matrices diagonal = x.Diagonal();
  MatrixPass pass("find_zero", x);
  pass.Reads("diagonal", diagonal);
  pass->arrays.push_back({"first", first, true, /*is_batched=*/false});
  pass->divisors = {{"rows", diagonal.rows()}};
  pass->explain = [explain = std::move(explain)](int64_t matrix, uint32_t) {
    return explain(matrix);
  };
  for (int stage = 0; stage < 3; ++stage) {
    pass->parameters = {{"stage", stage}};
    STRIDA_RETURN_IF_ERROR(
        pass.AddTo(shaders, stage == 1 ? diagonal.rows() : 1, 1));
  }
  return absl::OkStatus();
}

}  // namespace strida::internal::linalg::shaders
