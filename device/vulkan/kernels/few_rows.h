#ifndef STRIDA_DEVICE_VULKAN_KERNELS_FEW_ROWS_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_FEW_ROWS_H_

// Products of a few rows by a matrix, whose time is that of reading the matrix.

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"

namespace strida::vulkan::internal {

// A tile of 16 rows serves more than these better.
inline constexpr int64_t kFewRows = 8;

// Adds the job's passes, or gives nothing if it is left to the other products.
// One that normalizes or rounds a few rows is never left.
std::optional<absl::Status> TryFewRows(Draft& draft, const ProductJob& job);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_FEW_ROWS_H_
