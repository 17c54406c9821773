#include "strida/tensor/exec/overlaps.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

AddressRange AddressRange::Of(const backend::Buffer& buffer, DType dtype,
                              const Layout& layout) {
  const auto base = static_cast<int64_t>(buffer.address());
  const int64_t size = SizeOf(dtype);
  const auto [low, high] = layout.Bounds();
  return {.space = base != 0 ? 0 : reinterpret_cast<uintptr_t>(&buffer),
          .low = base + low * size,
          .high = base + high * size,
          .origin = base + layout.offset * size,
          .element_size = size};
}

void Overlaps::ClusterOutputs(absl::Span<const AddressRange> outputs) {
  by_address_.clear();
  clusters_.clear();
  for (int32_t i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].low != outputs[i].high) by_address_.push_back(i);
  }
  std::sort(by_address_.data(), by_address_.data() + by_address_.size(),
            [&](int32_t a, int32_t b) {
              return std::tuple(outputs[a].space, outputs[a].low, a) <
                     std::tuple(outputs[b].space, outputs[b].low, b);
            });
  for (int32_t i = 0; i < std::ssize(by_address_); ++i) {
    const AddressRange& output = outputs[by_address_[i]];
    if (clusters_.empty() || clusters_.back().space != output.space ||
        clusters_.back().high <= output.low) {
      clusters_.push_back({output.space, output.low, output.high, i, i + 1, 0});
      continue;
    }
    Cluster& cluster = clusters_.back();
    cluster.high = std::max(cluster.high, output.high);
    cluster.end = i + 1;
    cluster.reach = static_cast<int32_t>(clusters_.size());
  }
}

void Overlaps::Find(absl::Span<const AddressRange> inputs,
                    absl::Span<const AddressRange> outputs) {
  ClusterOutputs(outputs);
  aliases_.clear();
  entangled_.clear();
  Cluster* const all = clusters_.data();
  Cluster* const all_end = all + clusters_.size();
  for (int32_t i = 0; i < std::ssize(inputs); ++i) {
    const AddressRange& input = inputs[i];
    if (input.low == input.high) continue;
    Cluster* first = std::partition_point(all, all_end, [&](const Cluster& c) {
      return std::pair(c.space, c.high) <= std::pair(input.space, input.low);
    });
    Cluster* end = std::partition_point(first, all_end, [&](const Cluster& c) {
      return std::pair(c.space, c.low) < std::pair(input.space, input.high);
    });
    if (first == end) continue;
    if (end - first > 1 || first->end - first->first > 1) {
      first->reach = std::max(first->reach, static_cast<int32_t>(end - all));
      continue;
    }
    const int32_t output = by_address_[first->first];
    aliases_.push_back(
        {i, output,
         input.origin == outputs[output].origin &&
             input.element_size == outputs[output].element_size});
  }
  int32_t reach = 0;
  for (int32_t c = 0; c < std::ssize(clusters_); ++c) {
    reach = std::max(reach, all[c].reach);
    for (int32_t i = all[c].first; c < reach && i < all[c].end; ++i) {
      entangled_.push_back(by_address_[i]);
    }
  }
  // Addresses change from run to run, and must not decide the order.
  std::sort(entangled_.data(), entangled_.data() + entangled_.size());
}

void Overlaps::Apply(Slots& slots) const {
  for (const Alias& alias : aliases_) {
    slots.inputs[alias.input].overlapped = alias.output;
    slots.inputs[alias.input].same_origin = alias.same_origin;
  }
  for (const int32_t output : entangled_) slots.staged[output] = true;
}

}  // namespace strida::internal
