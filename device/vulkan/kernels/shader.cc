#include "strida/device/vulkan/kernels/shader.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/substitute.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;

std::string Modes(const FloatModes& modes, int bits) {
  return absl::Substitute(
      absl::StrCat(modes.keeps_specials ? " KEEP_SPECIALS($0)" : "",
                   modes.keeps_subnormals ? " KEEP_SUBNORMALS($0)" : "",
                   modes.rounds_to_even ? " ROUND_TO_EVEN($0)" : ""),
      bits);
}

}  // namespace

Shader::Shader(std::string_view file, const Capabilities& capabilities,
               Dims shape)
    : capabilities_(capabilities),
      shape_(std::move(shape)),
      group_size_(capabilities.group_size),
      text_(absl::StrCat("#include \"", file, ".comp\"\n")) {
  pass_.name = file;
  Define("UNROLL", capabilities.unrolls ? "unroll" : "dont_unroll");
}

void Shader::Define(std::string_view name, const absl::AlphaNum& value) {
  absl::StrAppend(&defines_, "#define ", name, " ", value, "\n");
}

void Shader::DefineList(std::string_view macro,
                        absl::Span<const std::string> names) {
  std::string list;
  for (const std::string& name : names) absl::StrAppend(&list, "X(", name, ")");
  Define(absl::StrCat(macro, "(X)"), list);
}

void Shader::DefineCast(std::string_view macro, DType from, DType to) {
  Define(absl::StrCat(macro, "(x)"), Cast("(x)", from, to));
}

void Shader::DefineReal(DType dtype) {
  const DType real = ComputeDType(dtype);
  const Scalar lowest = -std::numeric_limits<double>::infinity();
  Define("Real", GlslType(real));
  Define("LOWEST", Constant(real, lowest.BitsAs(real)));
  DefineCast("WIDEN", dtype, real);
  DefineCast("NARROW", real, dtype);
}

std::string Shader::Word(int64_t value) {
  pass_.words.push_back(static_cast<uint32_t>(value));
  return absl::StrCat("PARAMETER(", pass_.words.size() - 1, ")");
}

std::string Shader::Pair(uint64_t value) {
  const std::string low = Word(static_cast<uint32_t>(value));
  return absl::StrCat("uvec2(", low, ", ", Word(value >> 32), ")");
}

void Shader::Parameter(std::string_view name, int64_t value) {
  absl::StrAppend(&code_, "uint ", name, " = ", Word(value), ";\n");
}

void Shader::Parameter(std::string_view name, DType dtype, uint64_t bits) {
  absl::StrAppend(&code_, GlslType(dtype), " ", name, " = ",
                  FromBits(dtype, SizeOf(dtype) == 8 ? Pair(bits) : Word(bits)),
                  ";\n");
}

// Granlund and Montgomery's multiplier.
void Shader::Divisor(std::string_view name, int64_t value) {
  const auto divisor =
      static_cast<uint64_t>(std::clamp<int64_t>(value, 1, kMaxElements));
  const uint64_t multiplier =
      ((std::bit_ceil(divisor) - divisor) << 32) / divisor + 1;
  Parameter(name, DType::kU64, multiplier << 32 | divisor);
}

void Shader::Reports(Pass::Explain explain) {
  pass_.report_word = static_cast<int>(pass_.words.size());
  pass_.explain = std::move(explain);
  Parameter("report_address", DType::kU64, 0);
  Parameter("report_number", 0);
  // One store, so that the numbers belong together. The first report's flag
  // also says whether any is set.
  code_ +=
      "void report(ivec2 wide, uint narrow) {\n"
      "  store_quad32(report_address, report_number * 4, uvec4(wide, narrow, "
      "1));\n"
      "  store32(report_address, 3, 1);\n}\n";
}

void Shader::Use(DType dtype) {
  uses_f16_ |= dtype == DType::kF16;
  uses_f64_ |= dtype == DType::kF64;
}

void Shader::UseMath(DType dtype) {
  Use(dtype);
  (dtype == DType::kF64 ? uses_f64_math_ : uses_f32_math_) = true;
}

void Shader::UseSubgroups(int count, int size) {
  group_size_ = count * size;
  pass_.subgroup_size = size;
}

void Shader::CheckCount(int64_t count) {
  if (count <= kMaxElements) return;
  status_.Update(absl::UnimplementedError(
      absl::StrCat("only elementwise kernels reach across more than ",
                   kMaxElements, " elements on Vulkan; work on slices")));
}

void Shader::Bind(std::string_view name, const Array& array, Access access,
                  int quad_axis, int quad_width) {
  Use(array.dtype);
  Track(name, array.strides);
  auto [begin, end] = array.Bounds(shape_);
  CheckCount(end - begin);
  const bool is_position = array.source.kind == Source::Kind::kPosition;
  const bool has_quads = quad_axis != kNoQuads && array.stride(quad_axis) != 0;
  const int64_t size = is_position ? 1 : SizeOf(array.dtype);
  const int64_t width = has_quads ? quad_width : 1;
  end = CeilDivide(end, width) * width;
  uses_far_ |= !is_position && (end - begin) * size > capabilities_.near_bytes;
  uses_8_bits_ |= SizeOf(array.dtype) == 1;
  uses_16_bits_ |= SizeOf(array.dtype) == 2;

  pass_.references.push_back({.source = array.source,
                              .access = access,
                              .word = static_cast<int>(pass_.words.size()),
                              .begin = (array.offset + begin) * size,
                              .end = (array.offset + end) * size,
                              .quad_bytes = has_quads ? width * size : 0});
  absl::StrAppend(&code_, "uvec2 ", name,
                  "_base = ", is_position ? "(" : "located(", Pair(0), ");\n");
  // Offsets wrap around 2^32, and the base is the lowest element.
  const std::string place =
      absl::StrCat(name, "_base, i", begin < 0 ? " + " + Word(-begin) : "");
  const auto add = [&](std::string_view pattern) {
    absl::SubstituteAndAppend(&code_, pattern, name, GlslType(array.dtype),
                              array.dtype, size * 8, place);
  };
  add("#define $0_type $1\n#define $0_from_bits $2_from_bits\n");
  if (is_position) {
    add("$1 load_$0(uint i) { return position($4); }\n");
  } else {
    add("$1 load_$0(uint i) { return $2_from_bits(load$3($4)); }\n");
  }
  if (width == 8) {
    add("uvec4 load_quad_$0(uint i) { return load_octet16($4); }\n");
  } else if (has_quads) {
    add("uvec4 load_quad_$0(uint i) { return load_quad$3($4); }\n");
  } else if (quad_axis != kNoQuads) {
    add("uvec4 load_quad_$0(uint i) { return uvec4(load$3($4)); }\n");
  }
  if (access == Access::kRead) return;
  add("void store_$0(uint i, $1 x) { store$3($4, bits_of(x)); }\n");
  if (has_quads) {
    add("void store_quad_$0(uint i, uvec4 x) { store_quad$3($4, x); }\n");
  }
}

void Shader::Track(std::string_view name, Dims strides) {
  strides.resize(shape_.size());
  tracks_.emplace_back(name, std::move(strides));
}

void Shader::TrackAxis(std::string_view name, int axis) {
  Dims strides(axis + 1);
  strides[axis] = 1;
  Track(name, std::move(strides));
}

void Shader::Index(std::string_view index, const Dims& axes, int64_t padding) {
  // The fastest first, without those of extent 1, and merged where possible.
  Dims kept, extents;
  for (auto i = axes.size(); i-- > 0;) {
    const int64_t axis = axes[i];
    const int64_t multiple = i + 1 == axes.size() ? padding : 1;
    const int64_t extent = CeilDivide(shape_[axis], multiple) * multiple;
    if (extent == 1) continue;
    const auto continues = [&](const auto& track) {
      return track.second[axis] == track.second[kept.back()] * extents.back();
    };
    if (!kept.empty() && absl::c_all_of(tracks_, continues)) {
      extents.back() = Count({extents.back(), extent});
    } else {
      kept.push_back(axis);
      extents.push_back(extent);
    }
  }
  CheckCount(Count(extents));
  Parameter(absl::StrCat(index, "_count"), Count(extents));
  for (int i = 0; i + 1 < kept.size(); ++i) {
    Divisor(absl::StrCat(index, "_extent", i), extents[i]);
  }
  for (const auto& [name, strides] : tracks_) {
    std::string body;
    for (int i = 0; i < kept.size(); ++i) {
      const int64_t stride = strides[kept[i]];
      std::string factor = absl::StrCat(stride);
      if (stride != 0 && stride != 1) {
        // Read once, since a parameter that spills lies in the host's memory.
        factor = absl::StrCat(index, "_", name, "_stride", i);
        Parameter(factor, stride);
      }
      absl::SubstituteAndAppend(&body,
                                i + 1 < kept.size()
                                    ? "  offset += take(n, $0_extent$1) * $2;\n"
                                    : "  offset += n * $2;\n",
                                index, i, factor);
    }
    absl::SubstituteAndAppend(
        &code_,
        "uint $0_$1(uint n) {\n  uint offset = 0;\n$2  return offset;\n}\n",
        index, name, body);
  }
}

std::vector<std::string> Shader::BindInputs(std::string_view prefix,
                                            absl::Span<const Array> inputs,
                                            int quad_axis) {
  std::vector<std::string> names;
  for (const Array& input : inputs) {
    names.push_back(absl::StrCat(prefix, names.size()));
    Bind(names.back(), input, Access::kRead, quad_axis);
    absl::StrAppend(&code_, GlslType(input.dtype), " ", names.back(), ";\n");
  }
  return names;
}

std::string Shader::SourceValue(const backend::Instruction& instruction,
                                absl::Span<const std::string> inputs) {
  const auto& [op, dtype, args, immediate] = instruction;
  if (op == Op::kInput) return inputs[immediate];
  if (op == Op::kPosition) return Cast(inputs[immediate], DType::kI64, dtype);
  if (op == Op::kLiteral) return Constant(dtype, immediate);
  if (op == Op::kProduct) return "product";
  const bool is_wide = SizeOf(dtype) == 8;
  pass_.scalars.push_back({static_cast<int>(immediate),
                           static_cast<int>(pass_.words.size()), is_wide});
  return FromBits(dtype, is_wide ? Pair(0) : Word(0));
}

void Shader::AddProgram(std::string_view function,
                        const backend::Program& program,
                        absl::Span<const std::string> inputs,
                        absl::Span<const std::string> results) {
  std::string body;
  int number = 0;
  for (const backend::Instruction& instruction : program.instructions) {
    Use(instruction.dtype);
    if (NeedsMath(instruction.op) && IsFloat(instruction.dtype)) {
      UseMath(instruction.dtype);
    }
    absl::StrAppend(
        &body, "  ", GlslType(instruction.dtype), " v", number++, " = ",
        Arity(instruction.op) == 0 ? SourceValue(instruction, inputs)
                                   : Operation(program, instruction),
        ";\n");
  }
  for (int i = 0; i < results.size(); ++i) {
    const DType dtype = program.instructions[program.results[i]].dtype;
    absl::StrAppend(&code_, GlslType(dtype), " ", results[i], ";\n");
    absl::StrAppend(&body, "  ", results[i], " = v", program.results[i], ";\n");
  }
  absl::StrAppend(&code_, "void ", function, "() {\n", body, "}\n");
}

void Shader::AddEpilogue(const backend::Program& program,
                         absl::Span<const Array> inputs, DType sum_dtype,
                         const Array& output, int quad_axis) {
  const std::vector<std::string> names = BindInputs("extra", inputs, quad_axis);
  DefineList("EPILOGUE_INPUTS", names);
  Bind("result", output, Access::kWrite, quad_axis);
  absl::StrAppend(&code_, GlslType(sum_dtype), " product;\n");
  AddProgram("run_epilogue", program, names, {"finished"});
}

std::string Shader::Switches() const {
  const bool rounds_to_f16 = uses_f16_ && !uses_f64_ &&
                             capabilities_.converts_f16 &&
                             capabilities_.f16_modes.rounds_to_even;
  return absl::StrFormat(
      "#define GROUP_SIZE %d\n#define PUSH_WORDS %d\n"
      "#define SPILLS_PARAMETERS %d\n#define USES_F64 %d\n"
      "#define USES_FAR_ADDRESSES %d\n#define USES_STORAGE_8 %d\n"
      "#define USES_STORAGE_16 %d\n#define CONVERTS_F16 %d\n"
      "#define ROUNDS_TO_F16 %d\n#define FLOAT_MODES%s%s%s\n",
      group_size_, pass_.spills ? 2 : pass_.words.size(), pass_.spills,
      uses_f64_, uses_far_, uses_8_bits_ && capabilities_.storage8,
      uses_16_bits_ && capabilities_.storage16, capabilities_.converts_f16,
      rounds_to_f16, rounds_to_f16 ? Modes(capabilities_.f16_modes, 16) : "",
      Modes(capabilities_.f32_modes, 32),
      uses_f64_ ? Modes(capabilities_.f64_modes, 64) : "");
}

absl::Status Shader::Finish(Recipe& recipe, int64_t groups, double work) && {
  if (uses_f64_ && !capabilities_.float64) {
    return absl::UnimplementedError(
        "this device cannot compute in f64 or c128: it lacks shaderFloat64");
  }
  CheckCount(groups);
  if (!status_.ok()) return status_;
  pass_.groups = groups;
  pass_.work = work;
  pass_.spills =
      (pass_.words.size() + Pass::kHeaderWords) * 4 > capabilities_.push_bytes;
  pass_.source = absl::StrCat(
      "#version 460\n", Switches(), defines_, "#include \"prelude.glsl\"\n",
      uses_f32_math_ ? "#include \"math_f32.glsl\"\n" : "",
      uses_f64_math_ ? "#include \"math_f64.glsl\"\n" : "", code_, text_);
  recipe.passes.push_back(std::move(pass_));
  return absl::OkStatus();
}

}  // namespace strida::vulkan::internal
