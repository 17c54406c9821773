#ifndef STRIDA_EXAMPLES_LLM_TESTS_TINY_MODEL_H_
#define STRIDA_EXAMPLES_LLM_TESTS_TINY_MODEL_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::llm {

// A random model in a Hugging Face folder, and its forward pass in plain
// doubles, which shares no code with the example.
class TinyModel {
 public:
  struct Options {
    // Untied embeddings, wider heads and Llama 3's rope scaling, in shards.
    bool like_llama3 = false;
    DType dtype = DType::kBF16;
    // Widths of 32 and 64, and matrices that Q8_0 holds exactly.
    bool in_blocks = false;
  };
  using Vector = std::vector<double>;
  struct Weight {
    Shape shape;
    Vector values;
  };

  // What Llama 3's scaling divides each frequency by.
  static Vector Llama3Divisors();

  explicit TinyModel(const Options& options);

  const std::string& folder() const { return folder_; }
  const std::map<std::string, Weight>& weights() const { return weights_; }
  // The logits after each of `tokens`.
  std::vector<Vector> Logits(const std::vector<int32_t>& tokens) const;

 private:
  void Save(DType dtype) const;
  Vector Linear(const std::string& name, const Vector& x) const;
  Vector Norm(const std::string& name, Vector x) const;
  Vector Rotate(Vector x, int position) const;
  Vector Attend(const Vector& query, const std::vector<Vector>& keys,
                const std::vector<Vector>& values) const;

  bool like_llama3_;
  int width_, mlp_width_, head_width_;
  std::string folder_;
  std::map<std::string, Weight> weights_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TESTS_TINY_MODEL_H_
