#ifndef STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_
#define STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_

#include <string_view>

#include "gtest/gtest.h"
#include "strida/device/vulkan/options.h"

namespace strida::vulkan {

// `options`, with any message from the validation layer failing the test.
inline Options Validated(Options options = {}) {
  options.on_validation_message = [](std::string_view message) {
    ADD_FAILURE() << message;
  };
  return options;
}

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_
