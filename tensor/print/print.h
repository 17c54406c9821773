#ifndef STRIDA_TENSOR_PRINT_PRINT_H_
#define STRIDA_TENSOR_PRINT_PRINT_H_

#include <cstdint>
#include <iosfwd>
#include <string>

#include "strida/tensor/array/handle.h"

namespace strida {

// The options of numpy.array2string, with its defaults.
struct PrintOptions {
  int precision = 8;  // The most digits after the point.
  // With more elements than `threshold`, only the first and last `edge_items`
  // (at least 1) of each axis are read and shown.
  int64_t threshold = 1000;
  int edge_items = 3;
  int line_width = 75;
  bool suppress_small = false;  // Small numbers get no exponent.
  std::string separator = " ";
};

// A tensor of any type, on any device, as NumPy's print() shows it. The floats
// that NumPy lacks print as f32. Waits for the device. If the elements cannot
// be read, or over 2^24 would be shown, the text says so between < and >.
std::string ToString(const internal::TensorHandle& tensor,
                     const PrintOptions& options = {});

std::ostream& operator<<(std::ostream& stream,
                         const internal::TensorHandle& tensor);

template <typename Sink>
void AbslStringify(Sink& sink, const internal::TensorHandle& tensor) {
  sink.Append(ToString(tensor));
}

}  // namespace strida

#endif  // STRIDA_TENSOR_PRINT_PRINT_H_
