// Turns the shaders that a library brings into passes.

#include "strida/tensor/backend/routine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;
using backend::ShaderArray;
using backend::ShaderPass;
using backend::ShaderProduct;

// Appends the file `name` with what it includes of `files`, since the caches
// know a shader by its source. Any other name is left to the compiler.
void Include(std::string_view name, absl::Span<const backend::ShaderFile> files,
             std::string& text) {
  for (const backend::ShaderFile& file : files) {
    if (file.name != name) continue;
    for (std::string_view line : absl::StrSplit(file.text, '\n')) {
      if (absl::ConsumePrefix(&line, "#include \"")) {
        Include(line.substr(0, line.find('"')), files, text);
      } else {
        absl::StrAppend(&text, line, "\n");
      }
    }
    return;
  }
  absl::StrAppend(&text, "#include \"", name, "\"\n");
}

// Numbers its memories as the launch's operands, and then the scratch buffers.
class List final : public backend::ShaderList {
 public:
  List(Draft& draft, const backend::RoutineKernel& kernel)
      : draft_(draft),
        kernel_(kernel),
        operands_(
            static_cast<int>(kernel.inputs.size() + kernel.outputs.size())) {}

  Limits limits() const override {
    const Capabilities& has = draft_.capabilities;
    return {has.group_size, has.shared_bytes, has.busy_threads,
            has.has_fast_shared_memory};
  }

  ShaderArray input(int number) const override {
    const auto& [dtype, shape, strides] = kernel_.inputs[number];
    return {number, dtype, shape, strides};
  }

  ShaderArray output(int number) const override {
    const auto& [dtype, shape, strides] = kernel_.outputs[number];
    return {static_cast<int>(kernel_.inputs.size()) + number, dtype, shape,
            strides};
  }

  absl::StatusOr<ShaderArray> Scratch(DType dtype, const Dims& shape) override {
    if (Count(shape) > kMaxElements) {
      return absl::UnimplementedError(absl::StrCat(
          kernel_.routine->name, " would work on more than ", kMaxElements,
          " elements at once on Vulkan; work on slices"));
    }
    const Array array = ScratchArray(draft_.recipe, dtype, shape);
    return ShaderArray{operands_ + array.source.number, dtype, shape,
                       array.strides};
  }

  // The shader's axes are the batch's, and then each array's own.
  absl::Status Add(const ShaderPass& pass) override {
    if (pass.groups == 0) return absl::OkStatus();
    const auto shared_axes = [&](const ShaderPass::Binding& binding) {
      return binding.is_batched ? pass.batch.size() : 0;
    };
    Dims shape = pass.batch;
    for (const ShaderPass::Binding& binding : pass.arrays) {
      const Dims& own = binding.array.shape;
      shape.insert(shape.end(), own.begin() + shared_axes(binding), own.end());
    }
    Shader shader(pass.name, draft_.capabilities, shape);
    size_t next_axis = pass.batch.size();
    for (const ShaderPass::Binding& binding : pass.arrays) {
      const size_t shared = shared_axes(binding);
      Dims strides(shape.size());
      for (size_t axis = 0; axis < binding.array.shape.size(); ++axis) {
        const int64_t stride = binding.array.strides[axis];
        strides[axis < shared ? axis : next_axis++] = stride;
        if (axis < shared) continue;
        const std::string name =
            absl::StrCat(binding.name, "_stride", axis - shared);
        stride == 1 ? shader.Define(name, "1u")
                    : shader.Parameter(name, stride);
      }
      shader.Bind(binding.name, ArrayOf(binding.array, std::move(strides)),
                  binding.is_written ? Access::kWrite : Access::kRead);
    }
    shader.Index("batch",
                 AxisRange(0, static_cast<int64_t>(pass.batch.size())));
    Declare(pass, shader);
    return std::move(shader).Finish(draft_.recipe, pass.groups, pass.work);
  }

  absl::Status Multiply(const ShaderProduct& product) override {
    const auto& [a, b, c, use] = product;
    const int rank = static_cast<int>(c.shape.size()) - 2;
    const Dims shape = Join({c.shape, {a.shape.back()}});
    if (Count(shape) == 0) return absl::OkStatus();
    // With strides for [batch, m, n, k].
    Array left = ArrayOf(a, a.strides);
    left.strides.insert(left.strides.begin() + rank + 1, 0);
    Array right = ArrayOf(b, b.Transposed().strides);
    right.strides.insert(right.strides.begin() + rank, 0);
    Destination destination = {
        Passing(Op::kProduct, c.dtype), {}, ArrayOf(c, c.strides)};
    if (use != ShaderProduct::Use::kReplace) {
      const Op op = use == ShaderProduct::Use::kAdd ? Op::kAdd : Op::kSubtract;
      destination.epilogue = {{{Op::kInput, c.dtype},
                               {Op::kProduct, c.dtype},
                               {op, c.dtype, {0, 1}}},
                              {2}};
      destination.inputs = {destination.output};
    }
    const size_t first_pass = draft_.recipe.passes.size();
    const size_t first_scratch = draft_.recipe.scratch_bytes.size();
    STRIDA_RETURN_IF_ERROR(
        AddPasses(draft_, ProductJob{shape,
                                     rank,
                                     rank + 1,
                                     rank + 2,
                                     {std::move(left)},
                                     {std::move(right)},
                                     std::move(destination)}));
    ShareScratch(first_pass, static_cast<int>(first_scratch));
    return absl::OkStatus();
  }

 private:
  Array ArrayOf(const ShaderArray& array, Dims strides) const {
    const Source source =
        array.memory < operands_
            ? Source{Source::Kind::kOperand, array.memory}
            : Source{Source::Kind::kScratch, array.memory - operands_};
    return {source, array.dtype, std::move(strides), array.offset};
  }

  // Moves the last product, which starts at those places in the recipe, to the
  // scratch buffers of the earlier ones. A routine may have thousands.
  void ShareScratch(size_t first_pass, int first_scratch) {
    std::vector<int64_t>& sizes = draft_.recipe.scratch_bytes;
    const std::vector<int64_t> own(sizes.begin() + first_scratch, sizes.end());
    sizes.resize(first_scratch);
    for (size_t i = 0; i < own.size(); ++i) {
      if (i == product_scratch_.size()) {
        product_scratch_.push_back(static_cast<int>(sizes.size()));
        sizes.push_back(0);
      }
      sizes[product_scratch_[i]] = std::max(sizes[product_scratch_[i]], own[i]);
    }
    for (Pass& pass :
         absl::MakeSpan(draft_.recipe.passes).subspan(first_pass)) {
      for (Pass::Reference& reference : pass.references) {
        auto& [kind, number] = reference.source;
        if (kind == Source::Kind::kScratch && number >= first_scratch) {
          number = product_scratch_[number - first_scratch];
        }
      }
    }
  }

  // All but the arrays.
  static void Declare(const ShaderPass& pass, Shader& shader) {
    for (const auto& [name, value] : pass.defines) shader.Define(name, value);
    for (const auto& [name, value] : pass.parameters) {
      shader.Parameter(name, value);
    }
    for (const auto& [name, value] : pass.divisors) shader.Divisor(name, value);
    for (const auto& [name, dtype, value] : pass.reals) {
      shader.Parameter(name, dtype, Scalar(value).BitsAs(dtype));
    }
    for (const DType dtype : pass.math) shader.UseMath(dtype);
    if (pass.explain) shader.Reports(pass.explain);
    if (pass.group_size != 0) shader.UseGroupsOf(pass.group_size);
    std::string text;
    Include(absl::StrCat(pass.name, ".comp"), pass.files, text);
    shader.UseText(std::move(text));
  }

  Draft& draft_;
  const backend::RoutineKernel& kernel_;
  const int operands_;
  std::vector<int> product_scratch_;
};

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::RoutineKernel& kernel) {
  List list(draft, kernel);
  STRIDA_RETURN_IF_ERROR(kernel.routine->add_shaders(kernel, list));
  // Its products differ in their variants, so each keeps its best guess.
  draft.recipe.candidates = 1;
  return absl::OkStatus();
}

}  // namespace strida::vulkan::internal
