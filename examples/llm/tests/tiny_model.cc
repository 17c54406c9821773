#include "strida/examples/llm/tests/tiny_model.h"

#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <random>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/examples/llm/tests/files.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"

namespace strida::llm {
namespace {

// As ConfigJson has them.
constexpr int kVocabulary = 300;
constexpr int kLayers = 2;
constexpr int kHeads = 4;
constexpr int kKeyHeads = 2;
constexpr double kEpsilon = 1e-2;
constexpr double kRopeBase = 500;

// Of the four wavelengths, 6 stays, 30 is blended, and 140 and 664 are slowed.
constexpr const char* kRopeScaling =
    R"({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
        "high_freq_factor": 4, "original_max_position_embeddings": 64})";

double Llama3Frequency(double frequency) {
  const double wavelength = 2 * std::numbers::pi / frequency;
  if (wavelength < 64.0 / 4) return frequency;
  if (wavelength > 64.0 / 1) return frequency / 8;
  const double blend = (64 / wavelength - 1) / (4 - 1);
  return (1 - blend) * frequency / 8 + blend * frequency;
}

void Add(TinyModel::Vector& x, const TinyModel::Vector& y) {
  for (size_t i = 0; i < x.size(); ++i) x[i] += y[i];
}

}  // namespace

TinyModel::Vector TinyModel::Llama3Divisors() {
  Vector divisors;
  for (int i = 0; i < 4; ++i) {
    const double frequency = 1 / std::pow(kRopeBase, i / 4.0);
    divisors.push_back(frequency / Llama3Frequency(frequency));
  }
  return divisors;
}

TinyModel::TinyModel(const Options& options)
    : like_llama3_(options.like_llama3),
      width_(options.in_blocks ? 32 : 24),
      mlp_width_(options.in_blocks ? 64 : 40),
      head_width_(like_llama3_ || options.in_blocks ? 8 : 6),
      folder_(NewFolder()) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  // Every float type holds these exactly.
  const auto add = [&](const std::string& name, const Shape& shape,
                       double mean = 0) {
    Vector values(shape.num_elements());
    for (double& x : values) {
      x = mean + (static_cast<int>(random() % 65) - 32) / 64.0;
    }
    // Each block's scale is then 1/256.
    for (size_t i = 0; options.in_blocks && mean == 0 && i < values.size();
         ++i) {
      values[i] = i % 32 == i / 32 % 32 ? 127 / 256.0 : values[i] / 2;
    }
    weights_[name] = {shape, values};
  };
  add("model.embed_tokens", {kVocabulary, width_});
  for (int i = 0; i < kLayers; ++i) {
    const std::string layer = absl::StrCat("model.layers.", i, ".");
    add(layer + "input_layernorm", {width_}, 1);
    add(layer + "self_attn.q_proj", {kHeads * head_width_, width_});
    add(layer + "self_attn.k_proj", {kKeyHeads * head_width_, width_});
    add(layer + "self_attn.v_proj", {kKeyHeads * head_width_, width_});
    add(layer + "self_attn.o_proj", {width_, kHeads * head_width_});
    add(layer + "post_attention_layernorm", {width_}, 1);
    add(layer + "mlp.gate_proj", {mlp_width_, width_});
    add(layer + "mlp.up_proj", {mlp_width_, width_});
    add(layer + "mlp.down_proj", {width_, mlp_width_});
  }
  add("model.norm", {width_}, 1);
  if (like_llama3_) add("lm_head", {kVocabulary, width_});
  Save(options.dtype);
}

void TinyModel::Save(DType dtype) const {
  WriteFile(folder_ + "/tokenizer.json", TokenizerJson());
  WriteFile(
      folder_ + "/config.json",
      ConfigJson({{"hidden_size", absl::StrCat(width_)},
                  {"intermediate_size", absl::StrCat(mlp_width_)},
                  {"tie_word_embeddings", like_llama3_ ? "false" : "true"},
                  {"head_dim", like_llama3_ ? "8" : ""},
                  {"rope_scaling", like_llama3_ ? kRopeScaling : ""}}));
  std::vector<NamedTensor> tensors;
  for (const auto& [name, weight] : weights_) {
    const Expr values = AsArray(weight.values, weight.shape, CpuDevice());
    tensors.push_back({name + ".weight", Eval(AsType(values, dtype)).value()});
  }
  const std::string path = folder_ + "/model.safetensors";
  EXPECT_EQ(SaveTensors(like_llama3_ ? path + ".index.json" : path, tensors,
                        {.max_shard_bytes = 20'000}),
            absl::OkStatus());
}

TinyModel::Vector TinyModel::Linear(const std::string& name,
                                    const Vector& x) const {
  const Vector& rows = weights_.at(name).values;
  Vector y;
  for (size_t row = 0; row < rows.size(); row += x.size()) {
    y.push_back(std::inner_product(x.begin(), x.end(), &rows[row], 0.0));
  }
  return y;
}

TinyModel::Vector TinyModel::Norm(const std::string& name, Vector x) const {
  const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  const Vector& scale = weights_.at(name).values;
  for (int i = 0; i < width_; ++i) {
    x[i] *= scale[i] / std::sqrt(squares / width_ + kEpsilon);
  }
  return x;
}

TinyModel::Vector TinyModel::Rotate(Vector x, int position) const {
  const int half = head_width_ / 2;
  for (int i = 0; i < half; ++i) {
    double frequency = 1 / std::pow(kRopeBase, 2.0 * i / head_width_);
    if (like_llama3_) frequency = Llama3Frequency(frequency);
    const double cos = std::cos(position * frequency);
    const double sin = std::sin(position * frequency);
    for (size_t at = i; at < x.size(); at += head_width_) {
      const double first = x[at];
      x[at] = first * cos - x[at + half] * sin;
      x[at + half] = x[at + half] * cos + first * sin;
    }
  }
  return x;
}

TinyModel::Vector TinyModel::Attend(const Vector& query,
                                    const std::vector<Vector>& keys,
                                    const std::vector<Vector>& values) const {
  Vector result(query.size());
  for (int head = 0; head < kHeads; ++head) {
    const int own = head * head_width_;
    const int shared = head / (kHeads / kKeyHeads) * head_width_;
    double total = 0;
    for (size_t t = 0; t < keys.size(); ++t) {
      double score = 0;
      for (int i = 0; i < head_width_; ++i) {
        score += query[own + i] * keys[t][shared + i];
      }
      const double weight = std::exp(score / std::sqrt(head_width_));
      total += weight;
      for (int i = 0; i < head_width_; ++i) {
        result[own + i] += weight * values[t][shared + i];
      }
    }
    for (int i = 0; i < head_width_; ++i) result[own + i] /= total;
  }
  return result;
}

std::vector<TinyModel::Vector> TinyModel::Logits(
    const std::vector<int32_t>& tokens) const {
  std::vector<Vector> keys[kLayers];
  std::vector<Vector> values[kLayers];
  std::vector<Vector> logits;
  const Vector& table = weights_.at("model.embed_tokens").values;
  for (int position = 0; position < std::ssize(tokens); ++position) {
    const double* row = &table[static_cast<size_t>(width_) * tokens[position]];
    Vector x(row, row + width_);
    for (int i = 0; i < kLayers; ++i) {
      const std::string layer = absl::StrCat("model.layers.", i, ".");
      const auto linear = [&](const char* name, const Vector& input) {
        return Linear(layer + name, input);
      };
      Vector h = Norm(layer + "input_layernorm", x);
      const Vector query = Rotate(linear("self_attn.q_proj", h), position);
      keys[i].push_back(Rotate(linear("self_attn.k_proj", h), position));
      values[i].push_back(linear("self_attn.v_proj", h));
      Add(x, linear("self_attn.o_proj", Attend(query, keys[i], values[i])));

      h = Norm(layer + "post_attention_layernorm", x);
      const Vector gate = linear("mlp.gate_proj", h);
      h = linear("mlp.up_proj", h);
      for (int j = 0; j < mlp_width_; ++j) {
        h[j] *= gate[j] / (1 + std::exp(-gate[j]));
      }
      Add(x, linear("mlp.down_proj", h));
    }
    logits.push_back(Linear(like_llama3_ ? "lm_head" : "model.embed_tokens",
                            Norm("model.norm", x)));
  }
  return logits;
}

}  // namespace strida::llm
