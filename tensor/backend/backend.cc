#include "strida/tensor/backend/backend.h"

#include <variant>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::backend {
namespace {

using Features = absl::InlinedVector<Feature, 3>;

// Every kernel is listed, so that a new one does not compile until it is.
struct UsedFeatures {
  Features operator()(const MapKernel&) const { return {}; }
  Features operator()(const ReduceKernel&) const { return {}; }
  Features operator()(const GatherKernel&) const { return {}; }
  Features operator()(const ScatterKernel&) const { return {}; }
  Features operator()(const ScanKernel&) const { return {}; }
  Features operator()(const SortKernel&) const { return {}; }
  Features operator()(const MatMulKernel& kernel) const {
    Features used;
    if (kernel.b_tiles) used.push_back(Feature::kTiledMatMul);
    if (kernel.rounds_a) used.push_back(Feature::kRoundedMatMul);
    if (kernel.a_norm) used.push_back(Feature::kNormalizedMatMul);
    if (kernel.b_quantized) {
      used.push_back(kernel.a.dtype == DType::kF32
                         ? Feature::kQuantizedMatMul
                         : Feature::kNarrowQuantizedMatMul);
    } else if (SizeOf(kernel.a.dtype) == 1) {
      used.push_back(Feature::kByteMatMul);
    } else if (kernel.a.dtype != kernel.b.dtype) {
      used.push_back(Feature::kMixedMatMul);
    }
    return used;
  }
  Features operator()(const SoftmaxKernel&) const {
    return {Feature::kSoftmax};
  }
  Features operator()(const NormalizeKernel&) const {
    return {Feature::kNormalize};
  }
  Features operator()(const ConvolutionKernel& kernel) const {
    return {kernel.bytes ? Feature::kByteConvolution : Feature::kConvolution};
  }
  Features operator()(const AttentionKernel& kernel) const {
    Features used = {Feature::kAttention};
    if (kernel.key_length || kernel.causal_offset) {
      used.push_back(Feature::kAttentionKeyRange);
    }
    if (kernel.nan_if_unseen || kernel.lowest_replaces) {
      used.push_back(Feature::kAttentionMaskRules);
    }
    if (kernel.key.dtype != kernel.query.dtype) {
      used.push_back(Feature::kMixedAttention);
    }
    return used;
  }
  Features operator()(const RoutineKernel&) const {
    return {Feature::kRoutine};
  }
};

}  // namespace

bool Takes(const Backend& backend, const Kernel& kernel) {
  const Features used = std::visit(UsedFeatures(), kernel);
  const auto is_declared = [&](Feature feature) {
    return absl::c_linear_search(backend.features(), feature);
  };
  return used.empty() ||
         (absl::c_all_of(used, is_declared) && backend.Supports(kernel));
}

}  // namespace strida::backend
