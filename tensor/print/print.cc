#include "strida/tensor/print/print.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/print/element_format.h"
#include "strida/tensor/print/host_elements.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

constexpr int64_t kMaxShown = int64_t{1} << 24;

// Which elements of a tensor are shown.
struct Abbreviation {
  bool Skips(int64_t extent) const { return active && extent > 2 * edge; }

  // A window on them alone, in which a long axis is two: which edge, and where
  // in it. Axes of extent 1 are dropped, which keeps the rank in range.
  TensorView<> Window(const internal::TensorHandle& tensor) const {
    internal::TensorCore core = internal::CoreAccess::Get(tensor);
    Dims extents;
    Dims strides;
    const auto add_axis = [&](int64_t extent, int64_t stride) {
      if (extent == 1) return;
      extents.push_back(extent);
      strides.push_back(stride);
    };
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const int64_t extent = tensor.shape()[axis];
      const int64_t stride = core.layout.strides[axis];
      if (Skips(extent)) add_axis(2, (extent - edge) * stride);
      add_axis(Skips(extent) ? edge : extent, stride);
    }
    core.layout = Layout{extents, strides, core.layout.offset};
    return internal::CoreAccess::Make<TensorView<>>(std::move(core));
  }

  bool active;
  int64_t edge;
};

// Sets the shown elements' words in nested brackets, wrapping long rows.
class Typesetter {
 public:
  Typesetter(const Shape& shape, Abbreviation abbreviation,
             const PrintOptions& options, std::vector<std::string> words)
      : shape_(shape),
        abbreviation_(abbreviation),
        options_(options),
        terminator_(absl::StripTrailingAsciiWhitespace(options.separator)),
        words_(std::move(words)) {}

  std::string Run() && {
    Block(0);
    return std::move(text_);
  }

 private:
  void Block(int axis) {
    const bool skips = abbreviation_.Skips(shape_[axis]);
    const int64_t count = skips ? 2 * abbreviation_.edge + 1 : shape_[axis];
    const int axes_below = shape_.rank() - axis - 1;
    text_ += '[';
    for (int64_t i = 0; i < count; ++i) {
      const bool is_gap = skips && i == abbreviation_.edge;
      if (axes_below == 0) {
        Word(is_gap ? "..." : words_[next_word_++], /*is_first=*/i == 0);
        continue;
      }
      if (i > 0) {
        text_ += terminator_;
        BreakLine(axes_below, axis + 1);
      }
      if (is_gap) {
        text_ += "...";
      } else {
        Block(axis + 1);
      }
    }
    text_ += ']';
  }

  void Word(std::string_view word, bool is_first) {
    if (!is_first) {
      text_ += options_.separator;
      // What may follow the word on its line: brackets, or a separator.
      const int64_t reserved =
          shape_.rank() - 1 + std::max<int64_t>(std::ssize(terminator_), 1);
      if (std::ssize(text_) - line_start_ + std::ssize(word) + reserved >
          options_.line_width) {
        absl::StripTrailingAsciiWhitespace(&text_);
        BreakLine(1, shape_.rank());
      }
    }
    text_ += word;
  }

  void BreakLine(int newlines, int indent) {
    text_.append(newlines, '\n');
    line_start_ = std::ssize(text_);
    text_.append(indent, ' ');
  }

  const Shape& shape_;
  Abbreviation abbreviation_;
  const PrintOptions& options_;
  std::string_view terminator_;  // The separator at the end of a line.
  std::vector<std::string> words_;
  size_t next_word_ = 0;
  std::string text_;
  int64_t line_start_ = 0;
};

absl::StatusOr<std::string> Format(const internal::TensorHandle& tensor,
                                   const PrintOptions& options) {
  if (tensor.num_elements() == 0) return "[]";
  const Abbreviation abbreviation{tensor.num_elements() > options.threshold,
                                  std::max(options.edge_items, 1)};
  const TensorView<> shown = abbreviation.Window(tensor);
  if (shown.num_elements() > kMaxShown) {
    return absl::ResourceExhaustedError("too many elements to print");
  }
  STRIDA_ASSIGN_OR_RETURN(const internal::HostElements elements,
                          internal::HostElements::Read(shown));
  if (tensor.rank() == 0) return internal::FormatElement(elements, 0);
  return Typesetter(
             tensor.shape(), abbreviation, options,
             internal::FormatElements(elements, std::max(options.precision, 0),
                                      options.suppress_small))
      .Run();
}

}  // namespace

std::string ToString(const internal::TensorHandle& tensor,
                     const PrintOptions& options) {
  if (!tensor.has_value()) return "<no tensor>";
  absl::StatusOr<std::string> text = Format(tensor, options);
  if (text.ok()) return *std::move(text);
  return absl::StrCat("<", internal::TypeString(tensor.dtype(), tensor.shape()),
                      ": ", text.status().message(), ">");
}

std::ostream& operator<<(std::ostream& stream,
                         const internal::TensorHandle& tensor) {
  return stream << ToString(tensor);
}

}  // namespace strida
