#ifndef STRIDA_DEVICE_VULKAN_KERNELS_SHADER_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_SHADER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// Builds one pass: writes the declarations that complete a file of shaders/,
// and collects the parameters behind them. Sizes, strides other than 0 and 1,
// and scalars become parameters, so that one pipeline serves them all.
class Shader {
 public:
  static constexpr int kNoQuads = -1;

  // `file` is a literal. Arrays and tracks have strides for `shape`'s axes.
  Shader(std::string_view file, const Capabilities& capabilities, Dims shape);

  void Define(std::string_view name, const absl::AlphaNum& value);
  // Defines `macro`(X) as X(name) for each of `names`.
  void DefineList(std::string_view macro, absl::Span<const std::string> names);
  // Defines `macro`(x) as a cast.
  void DefineCast(std::string_view macro, DType from, DType to);

  // Defines Real, in which the float `dtype` is computed, its LOWEST value, and
  // the casts WIDEN and NARROW.
  void DefineReal(DType dtype);

  // Declares `name` as a uint, or as a `dtype` of the given bits.
  void Parameter(std::string_view name, int64_t value);
  void Parameter(std::string_view name, DType dtype, uint64_t bits);
  // Declares `name` as the second argument of take().
  void Divisor(std::string_view name, int64_t value);
  // Defines report(ivec2, uint), which fails the launch with what `explain`
  // makes of the two numbers. If several threads call it, one is heard.
  void Reports(Pass::Explain explain);

  // Defines name_type, load_name(offset) and, if it is written, store_name().
  // With a `quad_axis` that it HasQuads for, also load_quad_name() and so on.
  // A `quad_width` of 8 is for reading 16-bit elements, which stay packed. Any
  // other but 4 only has the binding aligned, for the shader's own loads.
  void Bind(std::string_view name, const Array& array, Access access,
            int quad_axis = kNoQuads, int quad_width = 4);
  // Makes Index() follow `strides` under `name`, as it does a bound array's.
  void Track(std::string_view name, Dims strides);
  // The same for the coordinate along `axis`.
  void TrackAxis(std::string_view name, int axis);
  // Numbers the elements of `axes` in row-major order, with the last extent
  // rounded up to a multiple of `padding`. Declares index_count, and
  // index_name(number), the offset of that element, for each name so far.
  void Index(std::string_view index, const Dims& axes, int64_t padding = 1);

  // Binds `inputs` as prefix0, prefix1..., declares a variable of each name,
  // and returns the names.
  std::vector<std::string> BindInputs(std::string_view prefix,
                                      absl::Span<const Array> inputs,
                                      int quad_axis = kNoQuads);
  // Defines `function`(), which runs the program on the variables `inputs` and
  // `product`, and sets the variables `results`, which it declares.
  void AddProgram(std::string_view function, const backend::Program& program,
                  absl::Span<const std::string> inputs,
                  absl::Span<const std::string> results);
  // Binds EPILOGUE_INPUTS and `result`, and defines run_epilogue(), which turns
  // `product`, a `sum_dtype`, into `finished`.
  void AddEpilogue(const backend::Program& program,
                   absl::Span<const Array> inputs, DType sum_dtype,
                   const Array& output, int quad_axis = kNoQuads);

  // Takes `text` in place of the file's.
  void UseText(std::string text) { text_ = std::move(text); }
  // Makes math.glsl available for a float dtype.
  void UseMath(DType dtype);
  // Makes a group have `size` threads, not the device's usual number.
  void UseGroupsOf(int size) { group_size_ = size; }
  // Makes a group `count` full subgroups of `size` threads.
  void UseSubgroups(int count, int size);
  // Refuses the pass if the shader would have to count too far.
  void CheckCount(int64_t count);

  // Adds the pass to the recipe.
  absl::Status Finish(Recipe& recipe, int64_t groups, double work) &&;

 private:
  // Appends parameters, and returns an expression for them.
  std::string Word(int64_t value);
  std::string Pair(uint64_t value);
  void Use(DType dtype);
  std::string SourceValue(const backend::Instruction& instruction,
                          absl::Span<const std::string> inputs);
  std::string Switches() const;

  const Capabilities& capabilities_;
  Dims shape_;
  int group_size_;
  std::string text_;
  Pass pass_;
  std::string defines_;
  std::string code_;
  std::vector<std::pair<std::string, Dims>> tracks_;
  bool uses_f16_ = false, uses_f64_ = false, uses_far_ = false;
  bool uses_8_bits_ = false, uses_16_bits_ = false;
  bool uses_f32_math_ = false, uses_f64_math_ = false;
  absl::Status status_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_SHADER_H_
