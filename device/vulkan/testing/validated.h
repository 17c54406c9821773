#ifndef STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_
#define STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_

#include <string_view>

#include "gtest/gtest.h"
#include "strida/device/vulkan/options.h"

namespace strida::vulkan {

// `options`, with any message from the validation layer failing the test.
// Unless they ask for it nothing is timed, so that every run takes the same
// paths.
inline Options Validated(Options options = {}) {
  options.on_validation_message = [](std::string_view message) {
    ADD_FAILURE() << message;
  };
  options.tune = options.tune.value_or(false);
  return options;
}

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_VALIDATED_H_
