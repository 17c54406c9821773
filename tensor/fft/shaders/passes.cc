// Every form is a complex transform here, since the cost is that of reading and
// writing memory, and a real operand has no imaginary parts to move.

#include "strida/tensor/fft/shaders/passes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/lengths.h"
#include "strida/tensor/fft/transform.h"
#include "strida/tensor/graph/attributes.h"

namespace strida::fft::internal {
namespace {

using backend::ShaderArray;
using backend::ShaderList;
using backend::ShaderPass;

constexpr backend::ShaderFile kFiles[] = {
#include "strida/tensor/fft/shaders/files.inc"
};

// More would leave too few groups in flight. A transform that fits in the
// smaller amount takes no more.
constexpr int64_t kSharedBytes = 32 << 10, kLeastSharedBytes = 16 << 10;
// So many neighbouring columns make good use of each access to memory.
constexpr int64_t kLeastWidth = 8;
constexpr int kNoPart = 2;

// The real or imaginary parts of lines that run along the array's last axis.
struct Part {
  ShaderArray array;
  int64_t count;  // Those beyond are read as 0, and are not written.
  double scale = 1;
};
using Lines = std::array<Part, 2>;

Lines Swapped(const Lines& lines) { return {lines[1], lines[0]}; }

// The first `count` numbers of a line are multiplied by those of `table`.
struct Factors {
  std::optional<ShaderArray> table = {};
  int64_t count = 0;
};

// A forward transform of a smooth length.
struct Job {
  int64_t length;
  Lines from, to;
  Factors before = {}, after = {};
  bool swaps_results = false;  // Their parts, ahead of `after`.
  // These concern a line's ends: elements 0 and n / 2 of the whole Transform.
  int halved_part = kNoPart;  // They are read as half of it, and no other.
  bool has_real_ends = false;
};

// The axes of `array` but the last.
Dims BatchOf(const ShaderArray& array) {
  return {array.shape.begin(), array.shape.end() - 1};
}

// Whether the next line is nearer than the next element.
bool AreLinesInner(const ShaderArray& array) {
  for (size_t axis = array.shape.size() - 1; axis-- > 0;) {
    if (array.shape[axis] == 1) continue;
    return std::abs(array.strides[axis]) < std::abs(array.strides.back());
  }
  return false;
}

// The fewest sizes of passes, and about equal ones.
Dims PassSizes(int64_t length, int64_t capacity) {
  if (length <= capacity) return {length};
  const Dims factors = SmallFactors(length);
  const int64_t most = std::max<int64_t>(capacity / kLeastWidth, kMaxRadix);
  for (size_t count = 2;; ++count) {
    Dims sizes(count, 1);
    for (size_t i = factors.size(); i-- > 0;) {
      *std::ranges::min_element(sizes) *= factors[i];
    }
    if (std::ranges::max(sizes) <= most) return sizes;
  }
}

// A byte for each stage. No size that fits in shared memory has more than 8.
uint64_t PackedRadices(int64_t size) {
  uint64_t packed = 0;
  int shift = 0;
  for (; size % 4 == 0; size /= 4, shift += 8) packed |= uint64_t{4} << shift;
  for (const uint64_t radix : SmallFactors(size)) {
    packed |= radix << shift;
    shift += 8;
  }
  return packed;
}

class Writer {
 public:
  Writer(ShaderList& shaders, DType dtype, int64_t line_length)
      : shaders_(shaders), dtype_(dtype), line_length_(line_length) {}

  absl::Status Add(const Job& job) {
    const Dims sizes = PassSizes(job.length, Capacity(kSharedBytes));
    // The tables come first, so that no pass waits for one.
    for (const int64_t size : sizes) {
      if (roots_.contains(size)) continue;
      STRIDA_ASSIGN_OR_RETURN(roots_[size], AddTable(size, size, 0));
    }
    std::vector<Lines> between;
    int64_t stride = 1;
    for (size_t i = 0; i < sizes.size(); stride *= sizes[i++]) {
      Job pass = job;
      if (i > 0) {
        pass.from = between[(i - 1) % 2];
        pass.before = {};
        pass.halved_part = kNoPart;
      }
      if (i + 1 < sizes.size()) {
        if (i < 2) {
          STRIDA_ASSIGN_OR_RETURN(between.emplace_back(),
                                  NewLines(job.from[0].array, job.length));
        }
        pass.to = between[i % 2];
        pass.after = {};
        pass.swaps_results = pass.has_real_ends = false;
      }
      STRIDA_RETURN_IF_ERROR(AddPass(pass, sizes[i], stride));
    }
    return absl::OkStatus();
  }

  // Any length n, by Bluestein's algorithm at a smooth length m:
  //   fft(x) = chirp * ifft(fft(conj(wrapped chirp)) * fft(chirp * x, m))[:n]
  absl::Status AddChirped(const Job& job) {
    const int64_t n = job.length;
    // Rounding errors spread over the whole convolution, so more padding keeps
    // fewer of them. Short f32 lengths need that, to stay near a direct sum's.
    const bool pads = dtype_ == DType::kF32 && n < 1 << 15;
    const Dims lengths = ConvolutionLengths(pads ? n + n / 2 : n);
    // Radix 4 is the fastest and the most accurate.
    const int64_t m = *std::ranges::find_if(lengths, [](uint64_t length) {
      return length >> std::countr_zero(length) <= 5;
    });
    STRIDA_ASSIGN_OR_RETURN(const ShaderArray chirp, AddTable(m, 2 * n, n));
    STRIDA_ASSIGN_OR_RETURN(const ShaderArray spectrum,
                            shaders_.Scratch(dtype_, {2 * m}));
    Lines conjugated = Interleaved(spectrum);
    conjugated[0].scale = 1 / static_cast<double>(m);
    conjugated[1].scale = -conjugated[0].scale;
    STRIDA_RETURN_IF_ERROR(Add({m, Interleaved(chirp), conjugated}));
    STRIDA_RETURN_IF_ERROR(
        shaders_.Add({.name = "fft_even",
                      .files = kFiles,
                      .arrays = {{"table", spectrum, true}},
                      .parameters = {{"count", m}},
                      .groups = CeilDivide(m, shaders_.limits().group_size),
                      .work = static_cast<double>(m) * ElementWork()}));
    STRIDA_ASSIGN_OR_RETURN(const Lines product,
                            NewLines(job.from[0].array, m));
    STRIDA_RETURN_IF_ERROR(Add({.length = m,
                                .from = job.from,
                                .to = product,
                                .before = {chirp, n},
                                .after = {spectrum, m},
                                .halved_part = job.halved_part}));
    // Between swapped parts, the transform is the inverse one.
    return Add({.length = m,
                .from = Swapped(product),
                .to = job.to,
                .after = {chirp, n},
                .swaps_results = true,
                .has_real_ends = job.has_real_ends});
  }

 private:
  // The complex numbers of a group.
  int64_t Capacity(int64_t bytes) const {
    return std::bit_floor<uint64_t>(
               std::min<int64_t>(bytes, shaders_.limits().shared_bytes)) /
           (4 * SizeOf(dtype_));
  }

  static Lines Interleaved(ShaderArray array) {
    const int64_t count = array.shape.back() /= 2;
    array.strides.back() = 2;
    Lines lines = {Part{array, count}, Part{array, count}};
    lines[1].array.offset = 1;
    return lines;
  }

  // With the batch of `model`, and the same axis innermost.
  absl::StatusOr<Lines> NewLines(const ShaderArray& model, int64_t length) {
    Dims shape = BatchOf(model);
    const bool are_lines_inner = AreLinesInner(model);
    shape.insert(are_lines_inner ? shape.begin() : shape.end(), length);
    Lines lines;
    for (Part& part : lines) {
      part.count = length;
      STRIDA_ASSIGN_OR_RETURN(part.array, shaders_.Scratch(dtype_, shape));
      if (!are_lines_inner) continue;
      for (Dims* dims : {&part.array.shape, &part.array.strides}) {
        std::ranges::rotate(*dims, dims->begin() + 1);
      }
    }
    return lines;
  }

  // What root() needs for `order`.
  std::vector<ShaderPass::Real> UnitOf(int64_t order) const {
    const double unit = std::numbers::pi / 4 / static_cast<double>(order);
    const double high = dtype_ == DType::kF32 ? static_cast<float>(unit) : unit;
    return {{"unit_high", dtype_, high}, {"unit_low", dtype_, unit - high}};
  }

  absl::StatusOr<ShaderArray> AddTable(int64_t count, int64_t order,
                                       int64_t chirp_length) {
    STRIDA_ASSIGN_OR_RETURN(ShaderArray table,
                            shaders_.Scratch(dtype_, {2 * count}));
    STRIDA_RETURN_IF_ERROR(
        shaders_.Add({.name = "fft_table",
                      .files = kFiles,
                      .arrays = {{"table", table, true}},
                      .parameters = {{"count", count},
                                     {"order", order},
                                     {"chirp_length", chirp_length}},
                      .reals = UnitOf(order),
                      .groups = CeilDivide(count, shaders_.limits().group_size),
                      .work = 8 * static_cast<double>(count) * ElementWork()}));
    return table;
  }

  double ElementWork() const { return dtype_ == DType::kF32 ? 32 : 256; }

  absl::Status AddPass(const Job& job, int64_t size, int64_t stride) {
    const Dims batch = BatchOf(job.from[0].array);
    const int64_t lines = Shape(batch).num_elements();
    const int64_t columns = job.length / size;
    if (lines > INT32_MAX / job.length) {
      return absl::UnimplementedError(
          "a Fourier transform of 2^31 elements or more is too large for "
          "Vulkan; work on slices");
    }
    const bool from_inner = AreLinesInner(job.from[0].array);
    const bool to_inner = AreLinesInner(job.to[0].array);
    const bool are_lines_inner = columns == 1 || from_inner;
    const bool loads_across = columns > 1 || from_inner;
    const bool stores_across =
        (are_lines_inner && to_inner) || (!are_lines_inner && stride > 1);
    const int64_t least =
        size * (loads_across || stores_across ? kLeastWidth : 1);
    const int64_t capacity =
        Capacity(least <= Capacity(kLeastSharedBytes) ? kLeastSharedBytes
                                                      : kSharedBytes);
    const int64_t width = std::min(capacity / size, lines * columns);
    const uint64_t radices = PackedRadices(size);
    const ShaderArray& roots = roots_.at(size);
    ShaderPass pass = {
        .name = "fft_pass",
        .files = kFiles,
        .defines = {{"CAPACITY", absl::StrCat(capacity, "u")}},
        .batch = batch,
        .arrays = {{"source0", job.from[0].array},
                   {"source1", job.from[1].array},
                   {"target0", job.to[0].array, true},
                   {"target1", job.to[1].array, true},
                   {"roots", roots, false, false},
                   {"before", job.before.table.value_or(roots), false, false},
                   {"after", job.after.table.value_or(roots), false, false}},
        .parameters = {{"size", size},
                       {"width", width},
                       {"columns", columns},
                       {"radices_low", radices & UINT32_MAX},
                       {"radices_high", radices >> 32},
                       {"source0_count", job.from[0].count},
                       {"source1_count", job.from[1].count},
                       {"target0_count", job.to[0].count},
                       {"target1_count", job.to[1].count},
                       {"before_count", job.before.count},
                       {"after_count", job.after.count},
                       {"line_length", line_length_},
                       {"halved_part", job.halved_part},
                       {"has_real_ends", job.has_real_ends},
                       {"swaps_results", job.swaps_results},
                       {"lines_are_inner", are_lines_inner},
                       {"loads_across", loads_across},
                       {"stores_across", stores_across}},
        .divisors = {{"inner_count", are_lines_inner ? lines : columns},
                     {"stride", stride}},
        .reals = UnitOf(job.length),
        .groups = CeilDivide(lines * columns, width)};
    pass.reals.push_back({"target0_scale", dtype_, job.to[0].scale});
    pass.reals.push_back({"target1_scale", dtype_, job.to[1].scale});
    double steps = 8;
    for (const int64_t factor : SmallFactors(size)) {
      steps += static_cast<double>(factor) / 4;
    }
    pass.work = static_cast<double>(lines * job.length) * steps * ElementWork();
    return shaders_.Add(pass);
  }

  ShaderList& shaders_;
  DType dtype_;
  int64_t line_length_;
  std::map<int64_t, ShaderArray> roots_;  // By their order.
};

}  // namespace

absl::Span<const backend::ShaderFile> ShaderFiles() { return kFiles; }

absl::Status AddTransformPasses(const backend::RoutineKernel& kernel,
                                ShaderList& shaders) {
  const auto transform = graph::Decode<Transform>(kernel.attributes);
  const auto part = [&](ShaderArray array, bool exists) {
    for (Dims* dims : {&array.shape, &array.strides}) {
      std::rotate(dims->begin() + transform.axis,
                  dims->begin() + transform.axis + 1, dims->end());
    }
    return Part{array, exists ? array.shape.back() : 0, transform.scale};
  };
  const bool from_real = transform.form == Form::kFromReal;
  const bool to_real = transform.form == Form::kToReal;
  Job job = {.length = transform.length,
             .from = {part(shaders.input(0), true),
                      part(shaders.input(from_real ? 0 : 1), !from_real)},
             .to = {part(shaders.output(0), true),
                    part(shaders.output(to_real ? 0 : 1), !to_real)},
             .has_real_ends = from_real};
  // Reals are twice the real parts of the transform of half of their spectrum.
  if (to_real) {
    job.to[0].scale *= 2;
    job.halved_part = transform.is_inverse ? 1 : 0;
  }
  if (transform.is_inverse && from_real) {
    job.to[1].scale *= -1;
  } else if (transform.is_inverse) {
    job.from = Swapped(job.from);
    job.to = Swapped(job.to);
  }
  Writer writer(shaders, kernel.outputs[0].dtype, job.length);
  return IsSmooth(job.length) ? writer.Add(job) : writer.AddChirped(job);
}

}  // namespace strida::fft::internal
