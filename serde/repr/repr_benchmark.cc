// Encoding into a new string and decoding into a new value, for each
// representation and encoding. tools/checks/interop/rust/benchmark.py sets the
// results beside Rust's, whose benchmark has the same names and data.

#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/repr/tensor_repr.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida {
namespace {

// Weights in [-0.1, 0.1), token ids, pixels or a mask.
template <typename T>
DataSerialize<T> Sample(uint64_t side) {
  DataSerialize<T> data = {{}, {side, side}};
  uint64_t state = 1;
  for (uint64_t i = 0; i < side * side; ++i) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const uint64_t bits = state >> 11;
    if constexpr (std::is_integral_v<T>) {
      const uint64_t count = sizeof(T) > 1             ? 50257
                             : std::is_same_v<T, bool> ? 2
                                                       : 256;
      data.value.push_back(static_cast<T>((bits >> 21) % count));
    } else {
      using Rounded = std::conditional_t<sizeof(T) == 8, double, float>;
      const double weight = (static_cast<double>(bits) * 0x1p-53 - 0.5) / 5;
      data.value.push_back(static_cast<T>(static_cast<Rounded>(weight)));
    }
  }
  return data;
}

template <typename T, typename... Options>
void Register(const std::string& name, const T& value, Options... options) {
  for (const serde::Encoding* encoding : serde::kEncodings) {
    for (const bool decodes : {false, true}) {
      const auto run = [=](benchmark::State& state) {
        const auto bytes = serde::Encode(value, *encoding, options...);
        if (!bytes.ok() || serde::Decode<T>(*bytes, *encoding, options...) !=
                               absl::StatusOr<T>(value)) {
          return state.SkipWithError("the value does not round-trip");
        }
        while (state.KeepRunning()) {
          if (decodes) {
            benchmark::DoNotOptimize(
                serde::Decode<T>(*bytes, *encoding, options...));
          } else {
            benchmark::DoNotOptimize(
                serde::Encode(value, *encoding, options...));
          }
        }
        state.counters["bytes"] = static_cast<double>(bytes->size());
      };
      benchmark::RegisterBenchmark(
          absl::StrCat(name, "/", encoding->name,
                       decodes ? "/decode" : "/encode"),
          run);
    }
  }
}

void RegisterAll(uint64_t side) {
  const std::string size = absl::StrCat(side, "x", side, "/");
  const DataSerialize<float> weights = Sample<float>(side);
  std::vector<uint8_t> bytes(weights.value.size() * sizeof(float));
  std::memcpy(bytes.data(), weights.value.data(), bytes.size());
  Register(size + "TensorRepr",
           TensorRepr{.shape = {weights.shape.begin(), weights.shape.end()},
                      .data = bytes});
  Register(size + "TensorData", TensorData{bytes, weights.shape},
           BurnVersion{0, 22});
  Register(size + "DataSerialize<f32>", weights);
  Register(size + "DataSerialize<f64>", Sample<double>(side));
  Register(size + "DataSerialize<f16>", Sample<Half>(side));
  Register(size + "DataSerialize<i64>", Sample<int64_t>(side));
  Register(size + "DataSerialize<u8>", Sample<uint8_t>(side));
  Register(size + "DataSerialize<bool>", Sample<bool>(side));
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const uint64_t side : {256, 4}) strida::RegisterAll(side);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
