#ifndef STRIDA_DEVICE_VULKAN_BENCH_PLAIN_SHADER_H_
#define STRIDA_DEVICE_VULKAN_BENCH_PLAIN_SHADER_H_

#include <cstdint>
#include <string_view>

#include "strida/device/vulkan/testing/host_program.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {

// A shader written by hand and dispatched with raw Vulkan, to compare with.
class PlainShader {
 public:
  // The push constants: the arrays `a`, `b` and `c`, and a number `n`.
  struct Arguments {
    uint64_t a, b, c;
    uint32_t n;
  };

  // `body` is GLSL for groups of 256 threads, which knows the Arguments.
  PlainShader(const HostProgram& program, std::string_view body);
  PlainShader(const PlainShader&) = delete;
  PlainShader& operator=(const PlainShader&) = delete;
  ~PlainShader();

  void Bind(VkCommandBuffer commands) const;
  void Dispatch(VkCommandBuffer commands, const Arguments& arguments,
                uint32_t groups) const;
  // Between a dispatch and one that reads its results.
  void Barrier(VkCommandBuffer commands) const;

 private:
  const internal::Context& context_;
  VkPipelineLayout layout_;
  VkPipeline pipeline_;
};

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_BENCH_PLAIN_SHADER_H_
