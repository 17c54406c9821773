#ifndef STRIDA_TENSOR_GRAPH_ATTRIBUTES_H_
#define STRIDA_TENSOR_GRAPH_ATTRIBUTES_H_

// What each kind of node is given besides its inputs. A node keeps such a
// struct as words, so that hashing and comparing a graph need not know the
// types.

#include <cstdint>
#include <cstring>
#include <iterator>
#include <tuple>
#include <type_traits>

#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::graph {

struct ViewAttributes {
  auto Fields() { return std::tie(start, terms); }
  Dims start;
  Dims terms;  // Of a ViewMap: axis, source axis and step, for each.
};

struct JoinAttributes {
  auto Fields() { return std::tie(axis); }
  int axis;
};

struct ScatterAttributes {
  auto Fields() { return std::tie(combine); }
  backend::Combine combine;
};

struct ReduceAttributes {
  auto Fields() { return std::tie(reduction, axes); }
  backend::Reduction reduction;
  Dims axes;  // Rising.
};

struct ScanAttributes {
  auto Fields() { return std::tie(reduction, axis); }
  backend::Reduction reduction;
  int axis;
};

struct SortAttributes {
  auto Fields() { return std::tie(axis, descending, gives_indices, leading); }
  int axis;
  bool descending, gives_indices;
  int64_t leading;  // As in backend::SortKernel, or 0.
};

struct OutputAttributes {
  auto Fields() { return std::tie(index); }
  int index;
};

struct SoftmaxAttributes {
  auto Fields() { return std::tie(axis, logarithm); }
  int axis;
  bool logarithm;
};

// Inputs: x, and then the scale and the bias where present.
struct NormalizeAttributes {
  auto Fields() { return std::tie(epsilon, centered, has_scale, has_bias); }
  double epsilon;
  bool centered, has_scale, has_bias;
};

// Inputs: x and the weights, and then their zero points where present.
struct ConvolutionAttributes {
  auto Fields() {
    return std::tie(groups, stride, dilation, before, after, has_input_zero,
                    has_weights_zero);
  }
  int64_t groups;
  Dims stride, dilation;
  Dims before, after;  // The padding.
  bool has_input_zero = false, has_weights_zero = false;
};

// Inputs: a, b or its tiles, and then their zero points where present, or
// the scale of a's normalization.
struct FoldedProductAttributes {
  auto Fields() {
    return std::tie(tiled, has_a_zero, has_b_zero, normalizes_a, epsilon);
  }
  bool tiled, has_a_zero, has_b_zero;
  bool normalizes_a = false;
  double epsilon = 0;
};

// Of a dequantization too.
struct QuantizedProductAttributes {
  auto Fields() { return std::tie(matrix, rounds_a, normalizes_a, epsilon); }
  Dims matrix;  // See MatrixOf in quantized.h.
  bool rounds_a;
  bool normalizes_a = false;  // The scale is then the last input.
  double epsilon = 0;
};

// Inputs: query, key and value, and then the others where present. See
// backend::AttentionKernel.
struct AttentionAttributes {
  auto Fields() {
    return std::tie(scale, causal, nan_if_unseen, lowest_replaces, has_mask,
                    has_key_length, has_causal_offset);
  }
  double scale;
  bool causal, nan_if_unseen, lowest_replaces;
  bool has_mask, has_key_length, has_causal_offset;
};

struct RoutineAttributes {
  auto Fields() { return std::tie(routine, own, outputs); }
  const backend::Routine* routine;
  Dims own;      // The routine's.
  Dims outputs;  // For each: its dtype, its rank and its extents.
};

// The words that stand for `attributes`.
template <typename Attributes>
Dims Encode(Attributes attributes) {
  Dims words;
  const auto add = [&]<typename T>(const T& field) {
    if constexpr (std::is_same_v<T, Dims>) {
      words.push_back(std::ssize(field));
      words.insert(words.end(), field.begin(), field.end());
    } else if constexpr (std::is_floating_point_v<T> || std::is_pointer_v<T>) {
      static_assert(sizeof(T) <= sizeof(int64_t));
      std::memcpy(&words.emplace_back(), static_cast<const void*>(&field),
                  sizeof(T));
    } else {
      words.push_back(static_cast<int64_t>(field));
    }
  };
  std::apply([&](const auto&... fields) { (add(fields), ...); },
             attributes.Fields());
  return words;
}

template <typename Attributes>
Attributes Decode(const Dims& words) {
  Attributes attributes{};
  const int64_t* word = words.data();
  const auto take = [&]<typename T>(T& field) {
    if constexpr (std::is_same_v<T, Dims>) {
      field.assign(word + 1, word + 1 + *word);
      word += *word;
    } else if constexpr (std::is_floating_point_v<T> || std::is_pointer_v<T>) {
      std::memcpy(static_cast<void*>(&field), word, sizeof(T));
    } else {
      field = static_cast<T>(*word);
    }
    ++word;
  };
  std::apply([&](auto&... fields) { (take(fields), ...); },
             attributes.Fields());
  return attributes;
}

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_ATTRIBUTES_H_
