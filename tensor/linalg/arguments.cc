#include "strida/tensor/linalg/arguments.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::linalg {

Dims Arguments::Encode(int batch_rank, const Dims& dtypes,
                       const Dims& attributes) {
  Dims words = {batch_rank};
  words.insert(words.end(), dtypes.begin(), dtypes.end());
  words.insert(words.end(), attributes.begin(), attributes.end());
  return words;
}

Arguments::Arguments(const backend::RoutineKernel& kernel)
    : name(kernel.routine->name) {
  const int64_t* word = kernel.attributes.data();
  const int64_t rank = *word++;
  batch.assign(kernel.inputs[0].shape.begin(),
               kernel.inputs[0].shape.begin() + rank);
  const auto list = [&](const auto& parts) {
    std::vector<Array> arrays;
    for (int first = 0; first < std::ssize(parts);) {
      const Dims& shape = parts[first].shape;
      const int64_t axes = std::ssize(shape) - rank;
      const auto dtype = static_cast<DType>(*word++);
      arrays.push_back({dtype, axes == 2 ? shape[rank] : 1,
                        axes > 0 ? shape.back() : 1, first});
      first += IsComplex(dtype) ? 2 : 1;
    }
    return arrays;
  };
  inputs = list(kernel.inputs);
  outputs = list(kernel.outputs);
  attributes.assign(word, kernel.attributes.data() + kernel.attributes.size());
}

absl::Status Arguments::Error(int64_t index, std::string_view complaint) const {
  if (batch.empty()) return Invalid(name, ": the matrix ", complaint);
  Dims place(batch.size());
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    place[axis] = index % batch[axis];
  }
  return Invalid(name, ": the matrix at ", Shape(place), " ", complaint);
}

}  // namespace strida::internal::linalg
