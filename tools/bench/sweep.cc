// Workloads at odd sizes, in other dtypes and with other strides. A rate far
// below its neighbours' is a cliff.

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/tensor/ops.h"
#include "strida/tools/bench/runner.h"
#include "strida/tools/bench/workloads.h"

namespace strida::bench {
namespace {

constexpr DType kDTypes[] = {DType::kU8,  DType::kI32,  DType::kI64,
                             DType::kF16, DType::kBF16, DType::kF64};

int64_t Columns(Inputs in) { return in[0].shape().dims().back(); }
int64_t Rows(Inputs in) { return in[0].shape()[0]; }
int64_t Filter(Inputs in) { return in[1].num_elements() / in[1].shape()[0]; }

class Sweep {
 public:
  std::vector<Workload> All() && {
    AddStreams();
    AddProducts();
    AddNetworkLayers();
    AddSelections();
    return std::move(all_);
  }

 private:
  void Add(Workload workload, std::vector<Shape> shapes,
           DType dtype = DType::kF32) {
    absl::StrAppend(&workload.name, "_", dtype);
    for (const Shape& shape : shapes) absl::StrAppend(&workload.name, shape);
    workload.shapes = std::move(shapes);
    workload.dtype = dtype;
    all_.push_back(std::move(workload));
  }

  void AddStreams() {
    const Workload streams[] = {
        {"add", {}, [](Inputs in) { return in[0] + in[0]; }},
        {"add_row", {}, [](Inputs in) { return in[0] + Slice(in[0], {0}); }},
        {"transpose", {}, [](Inputs in) { return Transpose(in[0]); }},
        {"sum_axis0", {}, [](Inputs in) { return Sum(in[0], 0); }},
        {"sum_axis1", {}, [](Inputs in) { return Sum(in[0], 1); }},
        {"argmax_axis0", {}, [](Inputs in) { return ArgMax(in[0], 0); }},
        {"argmax_axis1", {}, [](Inputs in) { return ArgMax(in[0], 1); }},
        {"where", {}, [](Inputs in) { return Where(in[0] > 1, in[0], 0); }},
        {"exp", {}, [](Inputs in) { return Exp(in[0]); }},
        {"softmax", {}, [](Inputs in) { return Softmax(in[0]); }},
        {"layer_norm", {}, [](Inputs in) { return LayerNorm(in[0]); }},
        {"mean_axis1", {}, [](Inputs in) { return Mean(in[0], 1); }},
        {"cumulative_sum",
         {},
         [](Inputs in) { return CumulativeSum(in[0], 1); }},
    };
    const Shape shapes[] = {{1000, 1000}, {1023, 1023}, {1025, 1025},
                            {3, 333'333}, {333'333, 3}, {100'000, 10},
                            {20'000, 50}, {4097, 4097}, {40'970, 4097}};
    for (const Workload& stream : streams) {
      for (const Shape& shape : shapes) Add(stream, {shape});
      for (const DType dtype : kDTypes) Add(stream, {shapes[0]}, dtype);
    }
  }

  void AddProducts() {
    const Workload plain = {
        "matmul", {}, [](Inputs in) { return MatMul(in[0], in[1]); }, Columns};
    const Workload right = {
        "matmul_nt",
        {},
        [](Inputs in) { return MatMul(in[0], Transpose(in[1])); },
        Columns};
    const Workload left = {
        "matmul_tn",
        {},
        [](Inputs in) { return MatMul(Transpose(in[0]), in[1]); },
        Rows};
    const int64_t sizes[][3] = {
        {100, 100, 100},    {1000, 1000, 1000}, {1023, 1023, 1023},
        {1025, 1025, 1025}, {1, 2048, 2048},    {4, 2048, 2048},
        {8, 2048, 2048},    {16, 2048, 2048},   {32, 2048, 2048},
        {2048, 2048, 1},    {2048, 2048, 4},    {2048, 2048, 10},
        {2048, 8, 2048},    {16, 100'000, 16},  {100'000, 3, 3}};
    for (const auto& [m, k, n] : sizes) {
      Add(plain, {{m, k}, {k, n}});
      Add(right, {{m, k}, {n, k}});
      Add(left, {{k, m}, {k, n}});
    }
    Add(plain, {{4097, 4097}, {4097, 4097}});
    Add(plain, {{10'000, 4, 4}, {10'000, 4, 4}});
    for (const DType dtype : kDTypes) {
      Add(plain, {{500, 500}, {500, 500}}, dtype);
      Add(right, {{1, 2048}, {2048, 2048}}, dtype);
      Add(right, {{8, 2048}, {2048, 2048}}, dtype);
      Add(plain, {{1, 2048}, {2048, 2048}}, dtype);
      Add(plain, {{2048, 2048}, {2048, 1}}, dtype);
      Add(plain, {{1000, 16, 16}, {1000, 16, 16}}, dtype);
    }
  }

  void AddNetworkLayers() {
    const Workload same = {
        "conv",
        {},
        [](Inputs in) {
          return Conv(in[0], in[1],
                      {.padding = in[1].shape()[2] / 2,
                       .groups = in[0].shape()[1] / in[1].shape()[1]});
        },
        Filter};
    const Workload halving = {
        "conv_stride2",
        {},
        [](Inputs in) {
          return Conv(in[0], in[1],
                      {.stride = 2,
                       .padding = in[1].shape()[2] / 2,
                       .groups = in[0].shape()[1] / in[1].shape()[1]});
        },
        Filter};
    const std::vector<Shape> layers[] = {{{1, 3, 224, 224}, {64, 3, 7, 7}},
                                         {{1, 3, 224, 224}, {32, 3, 3, 3}},
                                         {{1, 128, 28, 28}, {128, 128, 3, 3}},
                                         {{1, 512, 7, 7}, {512, 512, 3, 3}},
                                         {{1, 256, 56, 56}, {64, 256, 1, 1}},
                                         {{1, 96, 112, 112}, {96, 1, 3, 3}},
                                         {{1, 384, 14, 14}, {384, 1, 3, 3}}};
    for (const auto& shapes : layers) {
      Add(same, shapes);
      Add(halving, shapes);
    }
    const Workload attention = {"attention",
                                {},
                                [](Inputs in) {
                                  return ScaledDotProductAttention(in[0], in[1],
                                                                   in[2]);
                                },
                                [](Inputs in) { return 2 * in[1].shape()[1]; }};
    for (const auto& [queries, keys] :
         {std::pair{128, 128}, {1000, 1000}, {1, 1000}}) {
      Add(attention, {{12, queries, 64}, {12, keys, 64}, {12, keys, 64}});
    }
  }

  void AddSelections() {
    const Workload top = {
        "top_5", {}, [](Inputs in) { return TopK(in[0], 5).indices; }};
    Add(top, {{1000, 1000}});
    Add(top, {{1, 1'000'000}});
    Add({"cumulative_sum_flat",
         {},
         [](Inputs in) { return CumulativeSum(in[0]); }},
        {Shape(1'000'000)});
    Add({"scatter_add_rows",
         {},
         [](Inputs in) { return ScatterAdd(in[0], {in[1]}, in[2]); }},
        {{1000, 256}, 4000, {4000, 256}}, DType::kI32);
    Add({"put_along_axis",
         {},
         [](Inputs in) { return PutAlongAxis(in[0], in[1], in[0]); }},
        {{1000, 1000}, {1000, 1000}}, DType::kI32);
  }

  std::vector<Workload> all_;
};

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  return strida::bench::RunWorkloads(argc, argv, strida::bench::Sweep().All());
}
