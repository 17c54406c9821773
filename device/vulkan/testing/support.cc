#include "strida/device/vulkan/testing/support.h"

#include <filesystem>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/memory.h"

namespace strida::vulkan {

Tensor<float> Ramp(const Shape& shape, const Device& device) {
  std::vector<float> values(shape.num_elements());
  std::iota(values.begin(), values.end(), 0.0F);
  return Must(AsArray(values, shape, device));
}

std::string ScratchDirectory(std::string_view name) {
  std::string path = absl::StrCat(testing::TempDir(), "/vulkan-", name);
  std::filesystem::remove_all(path);
  std::filesystem::create_directories(path);
  return path;
}

}  // namespace strida::vulkan
