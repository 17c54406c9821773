// What every shader starts with. The host has defined the switches that it
// tests: see Shader::Switches.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_spirv_intrinsics : require
#if USES_STORAGE_8
#extension GL_EXT_shader_8bit_storage : require
#endif
#if USES_STORAGE_16
#extension GL_EXT_shader_16bit_storage : require
#endif
#ifdef USES_SUBGROUPS
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#if ROUNDS_TO_F16 || defined(USES_COOPERATIVE_MATRIX)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#ifdef USES_COOPERATIVE_MATRIX
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#endif
#ifdef USES_BF16_MATRICES
#extension GL_EXT_bfloat16 : require
#endif
#ifdef USES_BYTE_MATRICES
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif

#ifdef USES_INTEGER_DOTS
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"],
                  capabilities = [6018, 6019], id = 4450)
int signed_dot(uint a, uint b, spirv_literal int format);
// The sum of the products of the four signed bytes of each.
int dot_bytes(uint a, uint b) { return signed_dot(a, b, 0); }
#endif

// Without these modes a driver may assume that NaN, infinities and -0 do not
// occur, flush subnormal numbers, and round toward zero.
#define KEEP_SPECIALS(n) spirv_execution_mode(capabilities = [4466], 4461, n);
#define KEEP_SUBNORMALS(n) spirv_execution_mode(capabilities = [4464], 4459, n);
#define ROUND_TO_EVEN(n) spirv_execution_mode(capabilities = [4467], 4462, n);
FLOAT_MODES

layout(local_size_x = GROUP_SIZE) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Words {
  uint at[];
};

// A launch may be split into several dispatches, each with its `first_group`.
// Parameters that do not fit here lie at the address in the first two words.
layout(push_constant) uniform Push {
  uint first_group;
  uint is_replayed;
  uint words[PUSH_WORDS];
} push;

#if SPILLS_PARAMETERS
#define PARAMETER(i) Words(uvec2(push.words[0], push.words[1])).at[i]
#else
#define PARAMETER(i) push.words[i]
#endif

// A dispatch that is recorded once cannot hold its operands' addresses. It holds
// where in a table each is, and the host changes the table.
layout(buffer_reference, buffer_reference_align = 8)
readonly restrict buffer TableEntry {
  uvec2 address;
};
uvec2 located(uvec2 parameter) {
  if (push.is_replayed != 0) return TableEntry(parameter).address;
  return parameter;
}

uint group_number() { return push.first_group + gl_WorkGroupID.x; }
uint thread_number() {
  return group_number() * GROUP_SIZE + gl_LocalInvocationID.x;
}

// Divides n < 2^31 by divisor.x and returns the remainder. The host has put a
// multiplier that stands for the division in divisor.y.
uint take(inout uint n, uvec2 divisor) {
  uint high, low, dividend = n;
  umulExtended(n, divisor.y, high, low);
  n = (high + n) >> (findMSB(divisor.x - 1) + 1);
  return dividend - n * divisor.x;
}

#include "int64.glsl"
#include "memory.glsl"
#include "types.glsl"
#include "integer_ops.glsl"
#include "float_ops.glsl"
#include "casts.glsl"
