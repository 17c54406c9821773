#include "strida/device/cpu/kernels/grid.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/os/caches.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::cpu {

void ChooseTraffic(const Dims& shape, size_t num_outputs,
                   absl::Span<Stream> streams) {
  constexpr double kAtHandBytes = 1 << 20;
  static const auto kCacheBytes =
      static_cast<double>(std::max(os::CacheSize(2), os::CacheSize(3)));
  double total = 0;
  bool transposes = false;
  for (Stream& stream : streams) {
    if (stream.is_position) continue;
    auto bytes = static_cast<double>(stream.unit());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (stream.strides[axis] != 0) bytes *= static_cast<double>(shape[axis]);
    }
    if (bytes > kAtHandBytes) stream.traffic = Traffic::kFetched;
    total += bytes;
    transposes |= bytes > kAtHandBytes && stream.strides.back() > 1 &&
                  std::ranges::count(stream.strides, 1) != 0;
  }
  // Writing past the cache saves reading the lines first, but is slower than
  // writing to the cache. The short runs of a transposition gain from it
  // sooner.
  if (kCacheBytes == 0 || total < (transposes ? 0.9 : 1.25) * kCacheBytes)
    return;
  for (Stream& output : streams.last(num_outputs)) {
    output.traffic = Traffic::kStreamed;
  }
}

std::vector<Stream> StreamsOf(const backend::Program& program,
                              absl::Span<const backend::Operand> inputs) {
  std::vector<Stream> streams;
  for (const backend::Operand& input : inputs) {
    streams.push_back(StreamOf(input));
  }
  for (const backend::Instruction& instruction : program.instructions) {
    if (instruction.op != backend::Op::kPosition) continue;
    streams[instruction.immediate].dtype = instruction.dtype;
    streams[instruction.immediate].is_position = true;
  }
  return streams;
}

std::vector<Stream> EpilogueStreams(const backend::ConvolutionKernel& kernel) {
  const backend::Program& program = kernel.epilogue.program;
  Dims shape = {kernel.batch, kernel.groups * kernel.out_channels};
  shape.insert(shape.end(), kernel.output_size.begin(),
               kernel.output_size.end());
  std::vector<Stream> streams = StreamsOf(program, kernel.epilogue.inputs);
  streams.push_back({program.instructions[program.results[0]].dtype,
                     Layout::Contiguous(shape).strides});
  return streams;
}

int Grid::AddAxis(absl::Span<const Stream> streams, int axis, int64_t extent,
                  int64_t step) {
  Axis& added = axes_.emplace_back();
  added = {extent, step, (extent - 1) / step + 1, {}};
  for (const Stream& stream : streams) {
    added.strides.push_back(extent == 1 ? 0
                                        : stream.stride(axis) * stream.unit());
  }
  size_ *= added.num_steps;
  return static_cast<int>(axes_.size()) - 1;
}

Grid::Cursor::Cursor(const Grid& grid, absl::Span<const Address> origin,
                     int64_t point)
    : grid_(grid), addresses_(origin.begin(), origin.end()) {
  for (int axis = static_cast<int>(grid.axes_.size()) - 1; axis >= 0; --axis) {
    starts_[axis] = 0;
    if (point == 0) continue;
    const Axis& walk = grid.axes_[axis];
    Move(axis, point % walk.num_steps * walk.step);
    point /= walk.num_steps;
  }
}

void Grid::Cursor::Move(int axis, int64_t elements) {
  starts_[axis] += elements;
  Address* address = addresses_.data();
  for (const int64_t stride : grid_.axes_[axis].strides) {
    *address++ += stride * elements;
  }
}

void Grid::Cursor::Next() {
  for (int axis = static_cast<int>(grid_.axes_.size()) - 1; axis >= 0; --axis) {
    const Axis& walk = grid_.axes_[axis];
    if (walk.extent - starts_[axis] > walk.step) {
      Move(axis, walk.step);
      return;
    }
    if (starts_[axis] != 0) Move(axis, -starts_[axis]);
  }
}

}  // namespace strida::internal::cpu
