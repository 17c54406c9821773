#include "strida/device/vulkan/kernels/product_staging.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/product_tile.h"
#include "strida/device/vulkan/kernels/quantized.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

// One of the two operands, and how it lies.
struct Side {
  Side(const ProductJob& job, bool is_b, const Capabilities& capabilities)
      : name(is_b ? "b" : "a"),
        factor(is_b ? job.b : job.a),
        shape(job.shape),
        is_padded(is_b && !job.padded_axes.empty()),
        fastest_axis(factor.values.FastestAxis(shape)),
        depth_is_fast(fastest_axis >= job.first_depth_axis),
        allows_runs(capabilities.quads && !is_padded) {
    const Geometry geometry(job);
    fast_axes = depth_is_fast ? geometry.depth_axes
                : is_b        ? geometry.column_axes
                              : geometry.row_axes;
  }

  // Whether one load can take `width` neighbours.
  bool Loads(int width) const {
    const auto last =
        std::find_if(fast_axes.rbegin(), fast_axes.rend(),
                     [&](int64_t axis) { return shape[axis] > 1; });
    return allows_runs && last != fast_axes.rend() && *last == fastest_axis &&
           HasRuns(factor.values, shape, fast_axes, width);
  }

  // How many words one load can take, of `per_word` elements: 4, 1 or none.
  int Words(int per_word) const {
    const bool is_bytes = per_word == 4;
    if (factor.values.Bounds(shape).first < 0) return 0;
    if ((depth_is_fast || !is_bytes) && Loads(4 * per_word)) return 4;
    return (depth_is_fast || is_bytes) && Loads(per_word) ? 1 : 0;
  }

  void Define(Shader& shader, std::string_view what,
              const absl::AlphaNum& value) const {
    shader.Define(absl::StrCat(absl::AsciiStrToUpper(name), "_", what), value);
  }

  std::string_view name;
  const Factor& factor;
  const Dims& shape;
  bool is_padded;
  int fastest_axis;
  bool depth_is_fast;
  bool allows_runs;
  Dims fast_axes;  // Of the index along which loads may be wide.
};

// For product_elements.glsl. The side's tile has `extent` rows or columns.
void BindElements(Shader& shader, const Side& side, const Tile& tile,
                  int extent) {
  constexpr int kQuad = 4;
  const bool fills_tile = extent * tile.depth % (kQuad * tile.threads) == 0;
  side.Define(shader, "DEPTH_IS_FAST", side.depth_is_fast ? "true" : "false");
  Run run = {.along_depth = side.depth_is_fast};
  if (side.factor.quantized) {
    run = {.width = fills_tile ? kQuad : 1, .along_depth = true};
  } else if (fills_tile && side.Loads(kQuad)) {
    run = {kQuad, side.depth_is_fast, side.fastest_axis};
  }
  BindFactor(shader, side.name, side.factor, run);
}

// What a thread of product_words.glsl moves at once.
struct Piece {
  enum class Way : uint8_t { kAlongDepth, kAcross, kTurned };

  int words;
  Way way = Way::kAlongDepth;
  int team = 1;  // The most threads that take neighbouring rows or columns.
};

void DefinePiece(Shader& shader, const Side& side, const Piece& piece,
                 int per_word, int extent) {
  const int elements = piece.words * per_word;
  std::array step = {0, per_word}, span = {1, elements};
  if (piece.way == Piece::Way::kAcross) {
    step = {per_word, 0};
    span = {elements, 1};
  } else if (piece.way == Piece::Way::kTurned) {
    step = {1, 0};
    span = {piece.words, per_word};
  }
  side.Define(shader, "WORDS", piece.words);
  side.Define(shader, "STEP",
              absl::Substitute("uvec2($0, $1)", step[0], step[1]));
  side.Define(shader, "SPAN",
              absl::Substitute("uvec2($0, $1)", span[0], span[1]));
  side.Define(shader, "TEAM", std::min(piece.team, extent / span[0]));
}

// Binds a dense operand for product_words.glsl, where `team` threads run as
// one.
Piece BindWords(Shader& shader, const Side& side, int per_word, int share,
                int team) {
  Array array = side.factor.values;
  const bool is_unsigned = array.dtype == DType::kU8;
  array.dtype = per_word == 4 ? DType::kU8 : DType::kU16;
  const int words = side.Words(per_word);
  shader.Bind(side.name, array, Access::kRead,
              words == 0 ? Shader::kNoQuads : side.fastest_axis,
              words * per_word);
  side.Define(shader, "FLIP", is_unsigned ? "0x80808080u" : "0u");
  std::string zero = "0";
  if (side.factor.zero) {
    shader.Bind(absl::StrCat(side.name, "_zero"), *side.factor.zero,
                Access::kRead);
    zero = absl::Substitute("int(load_$0_zero($0_OFFSET($0_zero, i, 0)))",
                            side.name);
  }
  if (side.factor.zero || is_unsigned) {
    side.Define(shader, "ZERO(i)",
                absl::StrCat("(", zero, is_unsigned ? " - 128)" : ")"));
  }
  if (words == 0) {
    side.Define(shader, "READER", "READ_ELEMENTS");
    side.Define(shader, "FILLER",
                side.is_padded && side.factor.zero
                    ? "uint(load_b_zero(0)) & 0xff"
                    : "0");
    if (side.depth_is_fast) return {.words = 1};
    return {.words = std::clamp(share, 1, 4), .team = team};
  }
  if (!side.depth_is_fast && per_word == 4) {
    side.Define(shader, "READER", "READ_TURNED");
    // A longer team would store to too few of shared memory's banks.
    return {4, Piece::Way::kTurned, std::min(team, 8)};
  }
  side.Define(shader, "READER", "READ_WORDS");
  if (side.depth_is_fast) return {words};
  return {words, Piece::Way::kAcross, team};
}

}  // namespace

bool HasRuns(const Array& array, const Dims& shape, const Dims& axes,
             int width) {
  // Axes that continue the last one count as part of it.
  Dims merged = shape;
  int last = -1;
  for (auto i = axes.size(); i-- > 0;) {
    const auto axis = static_cast<int>(axes[i]);
    if (shape[axis] == 1) continue;
    if (last < 0) {
      last = axis;
    } else if (array.stride(axis) == array.stride(last) * merged[last]) {
      merged[last] = Count({merged[last], merged[axis]});
      merged[axis] = 1;
    } else {
      break;
    }
  }
  return last >= 0 && merged[last] % width == 0 &&
         array.HasQuads(merged, last, width);
}

Method WithGathers(Method method, const ProductJob& job,
                   const Capabilities& capabilities) {
  if (!method.packs() || method.parts > 0) return method;
  method.gathers_a =
      Side(job, false, capabilities).Words(method.per_word()) == 0;
  method.gathers_b =
      Side(job, true, capabilities).Words(method.per_word()) == 0;
  return method;
}

void BindStaged(Shader& shader, const ProductJob& job, const Method& method,
                const Tile& tile, const Capabilities& capabilities) {
  const Side a(job, /*is_b=*/false, capabilities);
  const Side b(job, /*is_b=*/true, capabilities);
  if (!method.packs()) {
    BindElements(shader, a, tile, tile.rows);
    BindElements(shader, b, tile, tile.columns);
    return;
  }
  const int per_word = method.per_word();
  const int team = method.unit ? capabilities.matrix_subgroup_size : 32;
  shader.Define("PER_WORD", per_word);
  shader.Define("A_DEPTH", tile.depth * std::max(method.parts, 1));
  if (job.b.quantized) {
    constexpr int kHalfUnit = backend::QuantizedMatrix::kUnit / 2;
    shader.Define("PARTS", method.parts);
    shader.Define("A_FLIP", "0u");
    shader.Define("B_FLIP", "0u");
    BindQuantized(shader, *job.b.quantized);
    DefinePiece(shader, a, {.words = 4}, per_word, tile.rows);
    DefinePiece(shader, b, {.words = kHalfUnit / per_word, .team = team},
                per_word, tile.columns);
    return;
  }
  const auto bind = [&](const Side& side, int extent) {
    const int share = extent * tile.depth / per_word / tile.threads;
    DefinePiece(shader, side, BindWords(shader, side, per_word, share, team),
                per_word, extent);
  };
  bind(a, tile.rows);
  bind(b, tile.columns);
}

}  // namespace strida::vulkan::internal
