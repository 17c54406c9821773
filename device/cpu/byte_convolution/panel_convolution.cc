// A tile's patches are packed into panels that stay in L2, and a few filters at
// a time run over all of them. The products are of the bytes themselves, with
// the input's zero point as padding, and are then corrected:
//
//   sum (x - zx) (w - zw)  =  sum x w  -  zx sum w  -  zw sum (x - zx)

#include "strida/device/cpu/byte_convolution/panel_convolution.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/byte_convolution/patch_stager.h"
#include "strida/device/cpu/byte_convolution/tiled_bytes.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::ConvolutionKernel;

constexpr int64_t kWordBytes = sizeof(uint32_t);
constexpr int64_t kMaxTilePixels = 512;
constexpr int64_t kPanelsBytes = 320 << 10;
// Deeper filters are summed in several passes.
constexpr int64_t kMaxPassDepth = 4608;

// Times, in that of one instruction that multiplies vectors.
constexpr double kProductNanoseconds = 0.14;
constexpr double kPackingTime = 10;    // Of a vector of patches.
constexpr double kFetchingTime = 0.2;  // Of a word of weights.
constexpr double kFinishingTime = 60;  // Of a filter, whatever its pixels.

class PanelConvolution final : public TiledBytes {
 public:
  PanelConvolution(const ConvolutionKernel& kernel, Context& context)
      : TiledBytes(kernel, context),
        depth_(in_channels() * axes().taps()),
        pass_channels_(std::min(
            in_channels(),
            RoundUp(CeilDiv(in_channels(), CeilDiv(depth_, kMaxPassDepth)),
                    loops().word_depth))),
        pass_words_(WordsOf(pass_channels_)),
        ones_(pass_words_ + kSlack, loops().word_of_ones),
        cut_(BestCut(kernel.batch, context)),
        stager_(axes(), cut_.height, cut_.width, loops().word_depth,
                pass_channels_, loops()) {}

  absl::Status Plan(const ConvolutionKernel& kernel) {
    const int64_t pixels =
        RoundUp(cut_.height * cut_.width, loops().panel_pixels);
    const int64_t filters = loops().panel_filters;
    const auto add_words = [&](int64_t words) {
      return AddScratch((words + kSlack) * kWordBytes);
    };
    staged_ = AddScratch(stager_.scratch_bytes());
    panels_ = add_words(pass_words_ * pixels);
    loose_ = add_words(MostLoose() * Pitch(pass_words_));
    filters_ = add_words(filters * Pitch(pass_words_));
    input_sums_ = add_words(filters * pixels);
    sums_ = add_words((has_passes() ? cut_.filters : filters) * pixels);
    return PlanTiles(
        kernel, {.height = cut_.height,
                 .width = cut_.width,
                 .shares = groups() * CeilDiv(out_channels(), cut_.filters),
                 .finished_filters = std::min(filters, out_channels()),
                 .sums_pitch = pixels,
                 .nanoseconds = Nanoseconds(cut_) * Items(cut_, kernel.batch)});
  }

 private:
  // The extents of an item of work.
  struct Cut {
    int64_t height, width;
    int64_t filters;  // Whole panels of them.
  };
  // A part of the filters' depth.
  struct Pass {
    int64_t first_channel, channels;
    int64_t words;
    int64_t loose_pixels;
  };

  int64_t WordsOf(int64_t channels) const {
    return CeilDiv(channels * axes().taps(), loops().word_depth);
  }
  int64_t Pitch(int64_t words) const { return RoundUp(words, loops().lanes); }
  bool has_passes() const { return pass_channels_ < in_channels(); }

  // The last few pixels of a tile are loose if they would leave most of a
  // vector idle. Each is then multiplied with vectors along the depth.
  int64_t MostLoose() const {
    return std::min(loops().lanes / 4, pass_words_ / 32);
  }
  int64_t LoosePixels(int64_t pixels) const {
    const int64_t rest = pixels % loops().lanes;
    return rest <= MostLoose() ? rest : 0;
  }

  double Items(const Cut& cut, int64_t batch) const {
    return static_cast<double>(batch * groups() * axes().z.output *
                               CeilDiv(axes().y.output, cut.height) *
                               CeilDiv(axes().x.output, cut.width) *
                               CeilDiv(out_channels(), cut.filters));
  }

  double Nanoseconds(const Cut& cut) const {
    const int64_t pixels = cut.height * cut.width;
    const int64_t loose = LoosePixels(pixels);
    const double vectors =
        static_cast<double>(Pitch(pixels - loose) + 2 * loose) /
        static_cast<double>(loops().lanes);
    const auto filters = static_cast<double>(cut.filters);
    const auto words = static_cast<double>(WordsOf(in_channels()));
    return kProductNanoseconds *
           (words * vectors * (filters + kPackingTime) +
            filters * (words * kFetchingTime + kFinishingTime));
  }

  // Threads share the filters of a tile only to even out their work, since each
  // then packs the tile again.
  Cut BestCut(int64_t batch, const Context& context) const {
    const int64_t most_pixels =
        std::clamp(kPanelsBytes / kWordBytes / pass_words_,
                   loops().panel_pixels, kMaxTilePixels);
    Cut best{};
    double least = std::numeric_limits<double>::infinity();
    const auto consider = [&](int64_t height, int64_t width) {
      for (int64_t parts = 1, threads = 1; parts <= threads; ++parts) {
        const Cut cut{
            height, width,
            RoundUp(CeilDiv(out_channels(), parts), loops().panel_filters)};
        const double items = Items(cut, batch);
        threads = context.ThreadsFor(items * Nanoseconds(cut));
        const double time =
            std::ceil(items / static_cast<double>(threads)) * Nanoseconds(cut);
        if (time < least) {
          least = time;
          best = cut;
        }
      }
    };
    const int64_t line = axes().x.output;
    for (int64_t height = std::min(axes().y.output, most_pixels / line);
         height > 0; --height) {
      consider(height, line);
    }
    for (int64_t width = loops().lanes; width < line && width <= most_pixels;
         width += loops().lanes) {
      consider(1, width);
    }
    return best;
  }

  static uint32_t* WordsAt(const Work& work, int64_t offset) {
    return reinterpret_cast<uint32_t*>(work.scratch + offset);
  }

  void Sum(const Work& work) const override {
    const int64_t shares = CeilDiv(out_channels(), cut_.filters);
    const int64_t group = work.share / shares;
    const int64_t first =
        group * out_channels() + work.share % shares * cut_.filters;
    const int64_t last =
        std::min(first + cut_.filters, (group + 1) * out_channels());
    bool has_weights_zero = false;
    for (int64_t filter = first; filter < last; ++filter) {
      has_weights_zero |= work.weights.Zero(filter) != 0;
    }
    const int64_t pitch = tiling().sums_pitch;
    for (int64_t channel = 0; channel < in_channels();
         channel += pass_channels_) {
      const int64_t channels =
          std::min(pass_channels_, in_channels() - channel);
      const Pass pass{channel, channels, WordsOf(channels),
                      LoosePixels(work.tile.pixels())};
      Pack(work, pass, group);
      if (has_weights_zero) SumInputs(work, pass);
      for (int64_t filter = first; filter < last;
           filter += loops().panel_filters) {
        const int64_t count = std::min(loops().panel_filters, last - filter);
        uint32_t* const sums =
            WordsAt(work, sums_) + (has_passes() ? filter - first : 0) * pitch;
        SumFilters(work, pass, filter, count, sums);
        if (channel + channels < in_channels()) continue;
        for (int64_t i = 0; has_weights_zero && i < count; ++i) {
          loops().subtract_multiple(WordsAt(work, input_sums_),
                                    work.weights.Zero(filter + i),
                                    work.tile.pixels(), sums + i * pitch);
        }
        Finish(work, filter, count, sums);
      }
    }
  }

  void Pack(const Work& work, const Pass& pass, int64_t group) const {
    const int64_t first =
        (work.image * groups() + group) * in_channels() + pass.first_channel;
    const int64_t width = loops().panel_pixels;
    uint32_t* const panels = WordsAt(work, panels_);
    for (int64_t done = 0; done < pass.channels; done += stager_.channels()) {
      loops().pack_patches(
          stager_.Stage(work.input, work.tile, first + done,
                        std::min(stager_.channels(), pass.channels - done),
                        work.scratch + staged_),
          panels + WordsOf(done) * width, pass.words * width);
    }
    for (int64_t i = 0; i < pass.loose_pixels; ++i) {
      const int64_t pixel = work.tile.pixels() - pass.loose_pixels + i;
      const uint32_t* from =
          panels + pixel / width * pass.words * width + pixel % width;
      uint32_t* to = WordsAt(work, loose_) + i * Pitch(pass.words);
      for (int64_t word = 0; word < pass.words; ++word) {
        to[word] = from[word * width];
      }
    }
  }

  // Each pixel's sum of x - zx.
  void SumInputs(const Work& work, const Pass& pass) const {
    uint32_t starts[kMaxPanelFilters] = {};
    starts[0] -= work.input.zero * pass.channels * axes().taps();
    Multiply(work, pass,
             {reinterpret_cast<const uint8_t*>(ones_.data()), 0, pass.words},
             starts, nullptr, WordsAt(work, input_sums_));
  }

  // The sums of (x - zx) w.
  void SumFilters(const Work& work, const Pass& pass, int64_t first,
                  int64_t count, uint32_t* sums) const {
    const int64_t depth = pass.channels * axes().taps();
    const uint8_t* weights =
        work.weights.data + first * depth_ + pass.first_channel * axes().taps();
    FilterWords filters{weights, depth_, pass.words};
    if (work.weights.flip != 0 || depth != pass.words * kWordBytes ||
        count < loops().panel_filters) {
      auto* const copy = reinterpret_cast<uint8_t*>(work.scratch + filters_);
      filters = {copy, Pitch(pass.words) * kWordBytes, pass.words};
      for (int64_t i = 0; i < count; ++i) {
        loops().pack_filter(weights + i * depth_, depth, work.weights.flip,
                            copy + i * filters.pitch);
      }
    }
    uint32_t starts[kMaxPanelFilters] = {};
    if (work.input.zero != 0) {
      loops().dot(filters, ones_.data(), starts);
      for (uint32_t& start : starts) start *= -uint32_t{work.input.zero};
    }
    Multiply(work, pass, filters, starts, weights, sums);
  }

  // `weights` are what the filters were taken from, and precede the next ones.
  void Multiply(const Work& work, const Pass& pass, const FilterWords& filters,
                const uint32_t* starts, const uint8_t* weights,
                uint32_t* sums) const {
    const int64_t pitch = tiling().sums_pitch;
    const int64_t pixels = work.tile.pixels() - pass.loose_pixels;
    const bool accumulates = pass.first_channel != 0;
    loops().multiply({.filters = filters,
                      .panels = WordsAt(work, panels_),
                      .pixels = pixels,
                      .starts = starts,
                      .sums = sums,
                      .sums_pitch = pitch,
                      .accumulates = accumulates,
                      .upcoming = reinterpret_cast<uintptr_t>(weights) +
                                  loops().panel_filters * depth_});
    for (int64_t i = 0; i < pass.loose_pixels; ++i) {
      uint32_t dots[kMaxPanelFilters];
      loops().dot(filters, WordsAt(work, loose_) + i * Pitch(pass.words), dots);
      for (int64_t f = 0; f < loops().panel_filters; ++f) {
        uint32_t& sum = sums[f * pitch + pixels + i];
        sum = (accumulates ? sum : 0) + starts[f] + dots[f];
      }
    }
  }

  const int64_t depth_;
  const int64_t pass_channels_;
  const int64_t pass_words_;
  const std::vector<uint32_t> ones_;
  const Cut cut_;
  const PatchStager stager_;
  // Offsets in scratch.
  int64_t staged_ = 0;
  int64_t panels_ = 0;
  int64_t loose_ = 0;
  int64_t filters_ = 0;  // For those that cannot be read as they lie.
  int64_t input_sums_ = 0;
  int64_t sums_ = 0;
};

}  // namespace

KernelOr PreparePanelConvolution(const ConvolutionKernel& kernel,
                                 Context& context) {
  auto convolution = std::make_unique<PanelConvolution>(kernel, context);
  STRIDA_RETURN_IF_ERROR(convolution->Plan(kernel));
  return convolution;
}

}  // namespace strida::internal::cpu
