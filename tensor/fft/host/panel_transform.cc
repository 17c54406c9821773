#include "strida/tensor/fft/host/panel_transform.h"

#include <complex>
#include <cstdint>

#include "absl/status/status.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/chirp.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {
namespace {

// So many Elements stay in the first cache from one stage to the next.
constexpr int64_t kCachedElements = 256;

}  // namespace

template <typename T>
absl::Status PanelTransform<T>::Prepare(int64_t length, int64_t simd_targets,
                                        Tables& tables) {
  using Number = std::complex<T>;
  loops_ = &LoopsFor<T>(simd_targets);
  length_ = length;
  padded_ = PanelLength(length);
  STRIDA_RETURN_IF_ERROR(PrepareStages(tables));
  if (padded_ == length) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const Chirp exact,
                          Chirp::Create(length, padded_, simd_targets));
  STRIDA_ASSIGN_OR_RETURN(chirp_, tables.New<Number>(length));
  STRIDA_ASSIGN_OR_RETURN(spectrum_, tables.New<Number>(padded_));
  for (int64_t i = 0; i < length; ++i) chirp_[i] = Number(exact.chirp[i]);
  for (int64_t i = 0; i < padded_; ++i) {
    spectrum_[i] = Number(exact.spectrum[i]);
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status PanelTransform<T>::PrepareStages(Tables& tables) {
  using Number = std::complex<T>;
  STRIDA_ASSIGN_OR_RETURN(order_, tables.New<uint32_t>(padded_));
  int64_t span = 1;
  for (const int64_t radix : Radices(padded_)) {
    STRIDA_ASSIGN_OR_RETURN(
        Number * next, tables.New<Number>(radix + (span - 1) * (radix - 1)));
    stages_.push_back({radix, span, next, next + radix});
    for (int64_t i = 0; i < radix; ++i) *next++ = Number(Root(i, radix));
    for (int64_t j = 1; j < span; ++j) {
      for (int64_t i = 1; i < radix; ++i) {
        *next++ = Number(Root(i * j, radix * span));
      }
    }
    // The ith of the transforms that are joined has every radix-th input.
    for (int64_t j = span; j-- > 0;) {
      for (int64_t i = radix; i-- > 0;) {
        order_[j * radix + i] = order_[j] + i * span;
      }
    }
    span *= radix;
  }
  return absl::OkStatus();
}

template <typename T>
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are stages.
void PanelTransform<T>::RunStages(int count, Element<T>* panel,
                                  int64_t lanes) const {
  if (count == 0) return;
  const Stage<T>& last = stages_[count - 1];
  const int64_t size = last.radix * last.span;
  if (size <= kCachedElements) {
    for (int i = 0; i + 1 < count; ++i) {
      loops_->join(stages_[i], panel, size, lanes);
    }
  } else {
    for (int64_t start = 0; start < size; start += last.span) {
      RunStages(count - 1, panel + start, lanes);
    }
  }
  loops_->join(last, panel, size, lanes);
}

template <typename T>
void PanelTransform<T>::Run(Element<T>* panel, int64_t lanes) const {
  const auto count = static_cast<int>(stages_.size());
  if (chirp_ == nullptr) return RunStages(count, panel, lanes);
  Element<T>* const other = panel + padded_;
  loops_->multiply({panel, order_}, {chirp_}, {panel, order_}, length_, lanes);
  loops_->load({}, padded_ - length_, order_ + length_, panel);
  RunStages(count, panel, lanes);
  loops_->multiply({panel}, {spectrum_},
                   {.panel = other, .order = order_, .is_swapped = true},
                   padded_, lanes);
  RunStages(count, other, lanes);
  loops_->multiply({.panel = other, .is_swapped = true}, {chirp_}, {panel},
                   length_, lanes);
}

template class PanelTransform<float>;
template class PanelTransform<double>;

}  // namespace strida::fft::internal
