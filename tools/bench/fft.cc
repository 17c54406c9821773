// Fourier transforms. The first six have the names of suites.py; the rest show
// how time grows, and what awkward lengths and layouts cost.

#include "strida/tensor/fft/fft.h"

#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/ops.h"
#include "strida/tools/bench/runner.h"
#include "strida/tools/bench/workloads.h"

namespace strida::bench {
namespace {

using enum DType;

Expr Fft(Inputs in) { return fft::Fft(in[0]); }
Expr Columns(Inputs in) { return fft::Fft(in[0], {.axis = 0}); }
Expr Rfft(Inputs in) { return fft::Rfft(in[0]); }
Expr Irfft(Inputs in) { return fft::Irfft(in[0]); }
Expr Fftn(Inputs in) { return fft::Fftn(in[0]); }
Expr Rfftn(Inputs in) { return fft::Rfftn(in[0]); }
Expr Stft(Inputs in) {
  return fft::Stft(in[0], 400, {.hop = 160, .window = in[1]});
}
Expr Istft(Inputs in) {
  return fft::Istft(in[0], 400, {.hop = 160, .window = Real(in[1])});
}

std::vector<Workload> FftWorkloads() {
  std::vector<Workload> all = {
      {"fft_c64_1m", {{1 << 20}}, Fft, nullptr, kC64},
      {"fft_c128_1m", {{1 << 20}}, Fft, nullptr, kC128},
      {"fft_c64_1024x1024_rows", {{1024, 1024}}, Fft, nullptr, kC64},
      {"fft_c64_65537", {{65537}}, Fft, nullptr, kC64},
      {"rfft_3000x400_rows", {{3000, 400}}, Rfft},
      {"rfft2_1024x1024", {{1024, 1024}}, Rfftn},
      {"stft_480000_by_400", {{480'000}, {400}}, Stft},
      {"istft_201x3001", {{201, 3001}, {400}}, Istft, nullptr, kC64},
  };
  const auto add = [&](const char* name, Expr (*build)(Inputs), DType dtype,
                       const std::vector<Shape>& shapes) {
    for (const Shape& shape : shapes) {
      all.push_back({absl::StrCat("sweep_", name, "_", dtype, "_",
                                  absl::StrJoin(shape.dims(), "x")),
                     {shape},
                     build,
                     nullptr,
                     dtype});
    }
  };
  std::vector<Shape> lines;
  for (const int64_t n : {1 << 6, 1 << 10, 1 << 14, 1 << 17, 1'000'000, 1 << 22,
                          10 << 20, 1 << 24, 1'594'323, 1009, 655'373,
                          1009 * 1024, 1'048'583, 10'485'767}) {
    lines.emplace_back(n);
  }
  add("fft", Fft, kC64, lines);
  add("fft", Fft, kC128, {{10 << 20}, {1024, 1024}});
  add("fft", Fft, kC64,
      {{1 << 18, 4},
       {1 << 14, 64},
       {4096, 256},
       {256, 4096},
       {64, 1 << 14},
       {10240, 1024},
       {8192, 127},
       {8192, 131},
       {1024, 1009},
       {1024, 1001}});
  add("columns", Columns, kC64, {{1024, 1024}, {1 << 16, 16}, {1 << 19, 2}});
  add("rfft", Rfft, kF32, {{1 << 20}, {30'000, 400}, {3000, 401}, {256, 4096}});
  add("irfft", Irfft, kC64, {{(1 << 19) + 1}, {3000, 201}});
  add("fftn", Fftn, kC64, {{128, 128, 64}});
  add("rfftn", Rfftn, kF32, {{3240, 3240}, {4096, 4096}});
  return all;
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  return strida::bench::RunWorkloads(argc, argv, strida::bench::FftWorkloads());
}
