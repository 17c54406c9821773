#ifndef STRIDA_TOOLS_CHECKS_AMD_COMPILER_ABSENT_CARD_H_
#define STRIDA_TOOLS_CHECKS_AMD_COMPILER_ABSENT_CARD_H_

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/device.h"

namespace strida::amd_compiler {

// What the compiler made of a shader.
struct Compiled {
  int64_t registers, vector_instructions;
  int64_t spilled_vectors, spilled_scalars, scratch_bytes;
  int64_t shared_bytes, waves;
  std::string listing;  // Of its instructions, if that was asked for.
};

// An AMD card that is not there. Mesa's RADV driver describes it and compiles
// for it, but nothing can run.
class AbsentCard {
 public:
  // `family` is as RADV_FORCE_FAMILY takes it. Changes the environment.
  static absl::StatusOr<AbsentCard> Open(const std::string& family);

  // The Vulkan backend, only to be asked what it supports.
  const Device& device() const { return device_; }
  const vulkan::internal::Capabilities& capabilities() const;

  // An error is a refusal, by either compiler or by the card's limits.
  absl::StatusOr<Compiled> Compile(const vulkan::internal::Pass& pass,
                                   bool with_listing) const;

 private:
  explicit AbsentCard(Device device) : device_(std::move(device)) {}

  Device device_;
};

}  // namespace strida::amd_compiler

#endif  // STRIDA_TOOLS_CHECKS_AMD_COMPILER_ABSENT_CARD_H_
