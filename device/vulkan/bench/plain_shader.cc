#include "strida/device/vulkan/bench/plain_shader.h"

#include <cstdint>
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/runtime/compiler.h"
#include "strida/device/vulkan/testing/host_program.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

constexpr std::string_view kHead = R"(#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 256) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats {
  float at[];
};
layout(push_constant) uniform Arguments { Floats a, b, c; uint n; };
)";

}  // namespace

PlainShader::PlainShader(const HostProgram& program, std::string_view body)
    : context_(program.context()) {
  const auto spirv = internal::CompileShader(absl::StrCat(kHead, body));
  ABSL_CHECK_OK(spirv.status());
  const VkShaderModuleCreateInfo code = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = spirv->size(),
      .pCode = reinterpret_cast<const uint32_t*>(spirv->data())};
  VkShaderModule module;
  ABSL_CHECK_EQ(
      context_.vk.CreateShaderModule(context_.device, &code, nullptr, &module),
      VK_SUCCESS);
  const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    sizeof(Arguments)};
  const VkPipelineLayoutCreateInfo layout = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &push};
  ABSL_CHECK_EQ(context_.vk.CreatePipelineLayout(context_.device, &layout,
                                                 nullptr, &layout_),
                VK_SUCCESS);
  const VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                VK_SHADER_STAGE_COMPUTE_BIT, module, "main"},
      .layout = layout_};
  ABSL_CHECK_EQ(
      context_.vk.CreateComputePipelines(context_.device, VK_NULL_HANDLE, 1,
                                         &pipeline, nullptr, &pipeline_),
      VK_SUCCESS);
  context_.vk.DestroyShaderModule(context_.device, module, nullptr);
}

PlainShader::~PlainShader() {
  context_.vk.DestroyPipeline(context_.device, pipeline_, nullptr);
  context_.vk.DestroyPipelineLayout(context_.device, layout_, nullptr);
}

void PlainShader::Bind(VkCommandBuffer commands) const {
  context_.vk.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                              pipeline_);
}

void PlainShader::Dispatch(VkCommandBuffer commands, const Arguments& arguments,
                           uint32_t groups) const {
  context_.vk.CmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT,
                               0, sizeof arguments, &arguments);
  context_.vk.CmdDispatch(commands, groups, 1, 1);
}

void PlainShader::Barrier(VkCommandBuffer commands) const {
  constexpr VkPipelineStageFlags kStage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                   VK_ACCESS_SHADER_WRITE_BIT,
                                   VK_ACCESS_SHADER_READ_BIT};
  context_.vk.CmdPipelineBarrier(commands, kStage, kStage, 0, 1, &barrier, 0,
                                 nullptr, 0, nullptr);
}

}  // namespace strida::vulkan
