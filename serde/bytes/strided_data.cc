#include "strida/serde/bytes/strided_data.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

// An expanded tensor repeats its storage, so a tiny file can describe any size.
constexpr int64_t kMaxExpansion = 1024;
constexpr int64_t kAlwaysExpandedBytes = int64_t{64} << 20;

// Strides are in bytes.
struct Axis {
  int64_t extent;
  int64_t from;
  int64_t to;
};

// Square tiles keep a transposition within the cache.
template <size_t kSize>
void CopyPlane(const char* from, std::byte* to, Axis rows, Axis columns) {
  constexpr int64_t kTile = 32;
  for (int64_t top = 0; top < rows.extent; top += kTile) {
    const int64_t bottom = std::min(top + kTile, rows.extent);
    for (int64_t left = 0; left < columns.extent; left += kTile) {
      const int64_t right = std::min(left + kTile, columns.extent);
      for (int64_t row = top; row < bottom; ++row) {
        for (int64_t column = left; column < right; ++column) {
          std::memcpy(to + (row * rows.to) + (column * kSize),
                      from + (row * rows.from) + (column * columns.from),
                      kSize);
        }
      }
    }
  }
}

// The last two of `axes` make a plane.
template <size_t kSize>
void Copy(const char* from, std::byte* to, absl::Span<const Axis> axes) {
  if (axes.size() == 2) return CopyPlane<kSize>(from, to, axes[0], axes[1]);
  for (int64_t i = 0; i < axes[0].extent; ++i) {
    Copy<kSize>(from + (i * axes[0].from), to + (i * axes[0].to),
                axes.subspan(1));
  }
}

}  // namespace

absl::Status ReadStrided(const Input& data, const Layout& layout,
                         int64_t element_size, absl::Span<std::byte> out) {
  if (out.empty()) return absl::OkStatus();
  if (layout.c_contig()) return data.Read(layout.offset * element_size, out);
  // Reports a file that has shrunk, where touching its mapping would be fatal.
  STRIDA_RETURN_IF_ERROR(
      data.Read((layout.Bounds().second * element_size) - 1, out.first(1)));

  const Layout dense = Layout::Contiguous(layout.shape);
  std::vector<Axis> axes;
  for (int i = 0; i < layout.rank(); ++i) {
    if (layout.shape[i] == 1) continue;
    axes.push_back({layout.shape[i], layout.strides[i] * element_size,
                    dense.strides[i] * element_size});
  }
  if (axes.size() == 1) axes.insert(axes.begin(), {1, 0, 0});
  // The plane pairs the output's fastest axis with the input's.
  std::sort(axes.begin(), axes.end() - 1,
            [](const Axis& a, const Axis& b) { return a.from > b.from; });

  const auto copy = element_size == 1   ? Copy<1>
                    : element_size == 2 ? Copy<2>
                    : element_size == 4 ? Copy<4>
                    : element_size == 8 ? Copy<8>
                                        : Copy<16>;
  copy(data.bytes().data() + (layout.offset * element_size), out.data(), axes);
  return absl::OkStatus();
}

absl::Status CheckExpansion(int64_t stored, int64_t total) {
  if (total <= kAlwaysExpandedBytes || total / kMaxExpansion <= stored) {
    return absl::OkStatus();
  }
  return Invalid("it expands ", stored, " bytes to ", total,
                 ", over the limit of ", kMaxExpansion, " times");
}

absl::Status CheckExpansion(const Layout& layout, int64_t element_size) {
  const int64_t count = layout.shape.num_elements();
  if (count == 0) return absl::OkStatus();
  int64_t span = 1;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    span += (layout.shape[axis] - 1) * std::abs(layout.strides[axis]);
  }
  return CheckExpansion(span * element_size, count * element_size);
}

}  // namespace strida::internal
