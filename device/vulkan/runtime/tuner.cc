#include "strida/device/vulkan/runtime/tuner.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/probes.h"
#include "strida/device/vulkan/runtime/trial.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/os/environment.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

// A fast path changes the last bits of results, so only a clear loss drops it.
constexpr double kClearlySlower = 1.25;
// A candidate must beat the best guess by more than noise.
constexpr double kClearlyFaster = 0.97;

double WorkOf(const Recipe& recipe) {
  double work = 0;
  for (const Pass& pass : recipe.passes) work += pass.work;
  return work;
}

// Stands for the recipe's shaders and, within a factor of two, its sizes.
void AppendKind(std::string& text, const Recipe& recipe) {
  for (const Pass& pass : recipe.passes) {
    absl::StrAppend(&text, pass.name, " ",
                    static_cast<uint32_t>(absl::ComputeCrc32c(pass.source)),
                    " ", std::bit_width<uint64_t>(pass.groups), " ",
                    std::ilogb(pass.work), "; ");
  }
  text += '\n';
}

double ValueAt(absl::Span<const std::byte> bytes, size_t at, DType dtype) {
  uint32_t bits = 0;
  std::memcpy(&bits, &bytes[at], SizeOf(dtype));
  if (dtype == DType::kF16)
    return static_cast<float>(std::bit_cast<Half>(static_cast<uint16_t>(bits)));
  if (dtype == DType::kBF16) return std::bit_cast<float>(bits << 16);
  if (dtype == DType::kF32) return std::bit_cast<float>(bits);
  return static_cast<int32_t>(bits);
}

// Of a probe's f16, bf16, f32 or i32 results. NaN agrees with nothing.
bool Agree(absl::Span<const std::byte> actual,
           absl::Span<const std::byte> expected, DType dtype,
           double tolerance) {
  double largest = 0, worst = 0;
  for (size_t at = 0; at < expected.size(); at += SizeOf(dtype)) {
    const double value = ValueAt(expected, at, dtype);
    const double error = std::abs(ValueAt(actual, at, dtype) - value);
    if (!std::isfinite(error)) return false;
    largest = std::max(largest, std::abs(value));
    worst = std::max(worst, error);
  }
  return worst <= tolerance * largest;
}

}  // namespace

Tuner::Tuner(const Capabilities& capabilities, const Options& options,
             Pipelines& pipelines, Launcher& launcher)
    : capabilities_(capabilities),
      trusts_driver_(options.trust_driver),
      tunes_(options.tune.value_or(
          os::EnvironmentVariable("STRIDA_VULKAN_TUNE") != "0")),
      pipelines_(pipelines),
      launcher_(launcher),
      budget_(options.tuning_budget) {}

Capabilities Tuner::Current(bool quads) const {
  Capabilities current = capabilities_;
  current.quads &= quads;
  const std::lock_guard lock(mutex_);
  for (size_t path = 0; path < verdicts_.size(); ++path) {
    if (verdicts_[path] != Verdict::kUntested &&
        verdicts_[path] != Verdict::kKept)
      current.dropped.set(path);
  }
  return current;
}

absl::StatusOr<Runnable> Tuner::Compile(Recipe recipe) {
  Runnable runnable = {std::move(recipe)};
  for (Pass& pass : runnable.recipe.passes) {
    STRIDA_ASSIGN_OR_RETURN(runnable.pipelines.emplace_back(),
                            pipelines_.Get(pass, launcher_.stream()));
    std::string().swap(pass.source);
  }
  return runnable;
}

void Tuner::Warm(absl::Span<const Recipe> recipes) {
  std::vector<const Pass*> passes;
  for (const Recipe& recipe : recipes) {
    for (const Pass& pass : recipe.passes) passes.push_back(&pass);
  }
  pipelines_.Warm(passes, launcher_.stream());
}

absl::StatusOr<Recipe> Tuner::TrustedRecipe(const backend::Kernel& kernel,
                                            bool quads) {
  while (true) {
    STRIDA_ASSIGN_OR_RETURN(Recipe recipe, MakeRecipe(kernel, Current(quads)));
    if (trusts_driver_ || recipe.fast_paths.none()) return recipe;
    for (size_t path = 0; path < verdicts_.size(); ++path) {
      if (recipe.fast_paths[path])
        STRIDA_RETURN_IF_ERROR(Settle(static_cast<FastPath>(path)));
    }
    if ((recipe.fast_paths & Current(quads).dropped).none()) return recipe;
  }
}

absl::Status Tuner::Settle(FastPath path) {
  const auto is_settled = [&] {
    const std::lock_guard lock(mutex_);
    return verdicts_[static_cast<size_t>(path)] != Verdict::kUntested;
  };
  if (is_settled()) return absl::OkStatus();
  const std::lock_guard trial_lock(trial_mutex_);
  if (is_settled()) return absl::OkStatus();
  const double speed = capabilities_.work_budget;
  const int64_t scale = !tunes_ || speed < 2e9 ? 1 : speed < 2e10 ? 2 : 4;
  Verdict verdict = Verdict::kUntested;
  for (const Probe& probe : ProbesFor(path, scale)) {
    STRIDA_ASSIGN_OR_RETURN(const Verdict found, Test(path, probe));
    if (found != Verdict::kUntested) verdict = found;
    if (verdict != Verdict::kUntested && verdict != Verdict::kKept) break;
  }
  if (verdict == Verdict::kUntested) verdict = Verdict::kRefused;
  if (verdict != Verdict::kKept) ++paths_dropped_;
  const std::lock_guard lock(mutex_);
  verdicts_[static_cast<size_t>(path)] = verdict;
  return absl::OkStatus();
}

// kUntested if the probe does not take the path on this device.
absl::StatusOr<Tuner::Verdict> Tuner::Test(FastPath path, const Probe& probe) {
  Capabilities without = capabilities_;
  without.dropped.set();
  Capabilities with = without;
  with.dropped.reset(static_cast<size_t>(path));
  if (!internal::Supports(probe.kernel, without)) return Verdict::kUntested;
  Recipe recipes[2];
  STRIDA_ASSIGN_OR_RETURN(recipes[0], MakeRecipe(probe.kernel, with));
  if (recipes[0].fast_paths.none()) return Verdict::kUntested;
  STRIDA_ASSIGN_OR_RETURN(recipes[1], MakeRecipe(probe.kernel, without));

  std::string question =
      tunes_ ? "// Is it right and fast?\n" : "// Is it right?\n";
  for (const Recipe& recipe : recipes) AppendKind(question, recipe);
  const std::optional<std::string> answer = pipelines_.Recall(question);
  for (const Verdict verdict :
       {Verdict::kKept, Verdict::kWrong, Verdict::kSlower}) {
    if (answer == std::string(1, static_cast<char>(verdict))) return verdict;
  }

  Warm(recipes);
  const absl::StatusOr<Runnable> fast = Compile(std::move(recipes[0]));
  const absl::StatusOr<Runnable> plain = Compile(std::move(recipes[1]));
  if (!fast.ok() || !plain.ok()) return Verdict::kRefused;
  Trial trial(probe.kernel, launcher_);
  STRIDA_ASSIGN_OR_RETURN(const auto expected, trial.ResultOf(*plain));
  STRIDA_ASSIGN_OR_RETURN(const auto actual, trial.ResultOf(*fast));
  Verdict verdict = Verdict::kKept;
  if (!Agree(actual, expected, trial.result_dtype(), probe.tolerance)) {
    verdict = Verdict::kWrong;
  } else if (tunes_) {
    STRIDA_ASSIGN_OR_RETURN(const auto times, trial.Race({&*fast, &*plain}));
    if (times[0] > times[1] * kClearlySlower) verdict = Verdict::kSlower;
  }
  pipelines_.Remember(question, std::string(1, static_cast<char>(verdict)));
  return verdict;
}

absl::StatusOr<Tuner::Field> Tuner::FieldOf(const backend::Kernel& kernel,
                                            bool quads) {
  Field field;
  STRIDA_ASSIGN_OR_RETURN(field.recipes.emplace_back(),
                          TrustedRecipe(kernel, quads));
  const int candidates = field.recipes[0].candidates;
  // Less work is over before a dispatch has got going, and more takes long to
  // time. The operands are made anew, beside the caller's.
  const double share = WorkOf(field.recipes[0]) / capabilities_.work_budget;
  if (!tunes_ || candidates == 1 || share < 1e-4 || share > 1 ||
      Trial::BytesFor(kernel) >
          std::min<int64_t>(
              launcher_.stream().context().memory_types.heap_bytes / 16,
              512 << 20)) {
    return field;
  }
  const Capabilities current = Current(quads);
  for (int candidate = 1; candidate < candidates; ++candidate) {
    absl::StatusOr<Recipe> recipe = MakeRecipe(kernel, current, candidate);
    if (recipe.ok() && recipe->fast_paths == field.recipes[0].fast_paths)
      field.recipes.push_back(*std::move(recipe));
  }
  field.question = "// Which is fastest?\n";
  for (const Recipe& recipe : field.recipes) AppendKind(field.question, recipe);
  return field;
}

std::optional<size_t> Tuner::KnownWinner(const Field& field) {
  if (field.question.empty()) return 0;
  const std::lock_guard lock(mutex_);
  if (const auto known = winners_.find(field.question); known != winners_.end())
    return known->second;
  size_t winner = 0;
  if (!absl::SimpleAtoi(pipelines_.Recall(field.question).value_or(""),
                        &winner) ||
      winner >= field.recipes.size()) {
    return std::nullopt;
  }
  return winners_[field.question] = winner;
}

size_t Tuner::Winner(const backend::Kernel& kernel, const Field& field) {
  if (const std::optional<size_t> known = KnownWinner(field)) return *known;
  const std::lock_guard trial_lock(trial_mutex_);
  if (const std::optional<size_t> known = KnownWinner(field)) return *known;
  // The time that the caller's queued work takes is not the budget's.
  if (budget_ <= absl::ZeroDuration() || !launcher_.stream().Wait().ok())
    return 0;
  const absl::Time start = absl::Now();
  const absl::StatusOr<size_t> winner = Race(kernel, field);
  budget_ -= absl::Now() - start;
  // For want of memory, say. The best guess gives the same results.
  if (!winner.ok()) return 0;
  ++kernels_tuned_;
  pipelines_.Remember(field.question, absl::StrCat(*winner));
  const std::lock_guard lock(mutex_);
  return winners_[field.question] = *winner;
}

absl::StatusOr<size_t> Tuner::Race(const backend::Kernel& kernel,
                                   const Field& field) {
  Warm(field.recipes);
  Trial trial(kernel, launcher_);
  std::vector<Runnable> runnables(field.recipes.size());
  std::vector<std::vector<std::byte>> results(runnables.size());
  bool is_unanimous = true;
  for (size_t i = 0; i < runnables.size(); ++i) {
    absl::StatusOr<Runnable> runnable = Compile(field.recipes[i]);
    if (!runnable.ok() && i == 0) return runnable.status();
    if (!runnable.ok()) continue;
    runnables[i] = *std::move(runnable);
    STRIDA_ASSIGN_OR_RETURN(results[i], trial.ResultOf(runnables[i]));
    is_unanimous &= results[i] == results[0];
  }
  // The best guess may be the one that a driver gets wrong. Different tiles are
  // not wrong in the same bits, unless they write nothing at all.
  auto believed = results.begin();
  if (!is_unanimous) {
    STRIDA_ASSIGN_OR_RETURN(const auto untouched, trial.ResultOf(Runnable{}));
    const auto votes = [&](const std::vector<std::byte>& result) {
      return result.empty() || result == untouched
                 ? 0
                 : absl::c_count(results, result);
    };
    believed = std::ranges::max_element(results, {}, votes);
  }
  std::vector<const Runnable*> entrants;
  for (size_t i = 0; i < runnables.size(); ++i) {
    if (results[i] == *believed) entrants.push_back(&runnables[i]);
  }
  paths_dropped_ += std::ssize(runnables) - std::ssize(entrants);
  STRIDA_ASSIGN_OR_RETURN(std::vector<absl::Duration> times,
                          trial.Race(entrants));
  times[0] *= kClearlyFaster;
  return entrants[absl::c_min_element(times) - times.begin()] -
         runnables.data();
}

bool Tuner::Supports(const backend::Kernel& kernel) {
  Capabilities current = Current(/*quads=*/true);
  if (!internal::Supports(kernel, current)) return false;
  current.dropped.set();
  // One that only a fast path takes has to wait for that path's test.
  return internal::Supports(kernel, current) ||
         (TrustedRecipe(kernel, /*quads=*/true).ok() &&
          internal::Supports(kernel, Current(/*quads=*/true)));
}

void Tuner::Anticipate(absl::Span<const backend::Kernel* const> kernels) {
  struct Contest {
    const backend::Kernel* kernel;
    Field field;
    double work = 0;  // Of all the kernels that it settles.
  };
  std::vector<Recipe> recipes;
  absl::flat_hash_map<std::string, Contest> contests;
  for (const backend::Kernel* kernel : kernels) {
    absl::StatusOr<Field> field = FieldOf(*kernel, /*quads=*/true);
    if (!field.ok()) continue;
    const std::optional<size_t> winner = KnownWinner(*field);
    if (!winner) {
      contests.try_emplace(field->question, Contest{kernel, *field})
          .first->second.work += WorkOf(field->recipes[0]);
    }
    recipes.push_back(std::move(field->recipes[winner.value_or(0)]));
  }
  Warm(recipes);
  // The budget goes to those that matter most.
  std::vector<const Contest*> order;
  for (const auto& [question, contest] : contests) order.push_back(&contest);
  absl::c_sort(order, [](const Contest* a, const Contest* b) {
    return a->work > b->work;
  });
  for (const Contest* contest : order) Winner(*contest->kernel, contest->field);
}

absl::StatusOr<Runnable> Tuner::Build(const backend::Kernel& kernel,
                                      bool quads) {
  absl::StatusOr<Runnable> runnable = [&]() -> absl::StatusOr<Runnable> {
    STRIDA_ASSIGN_OR_RETURN(Field field, FieldOf(kernel, quads));
    Recipe& recipe = field.recipes[Winner(kernel, field)];
    Warm({&recipe, 1});
    return Compile(std::move(recipe));
  }();
  // A driver's compiler that fails on a tuned shader may manage a plain one.
  if (runnable.ok() || absl::IsUnimplemented(runnable.status()) ||
      absl::IsResourceExhausted(runnable.status()))
    return runnable;
  STRIDA_ASSIGN_OR_RETURN(Recipe plain,
                          MakeRecipe(kernel, capabilities_.Plain()));
  ++paths_dropped_;
  return Compile(std::move(plain));
}

std::vector<Property> Tuner::Findings() const {
  std::vector<Property> findings;
  const std::lock_guard lock(mutex_);
  for (size_t path = 0; path < verdicts_.size(); ++path) {
    const Verdict verdict = verdicts_[path];
    if (verdict == Verdict::kUntested) continue;
    findings.push_back({std::string(NameOf(static_cast<FastPath>(path))),
                        verdict == Verdict::kKept    ? "used"
                        : verdict == Verdict::kWrong ? "dropped: wrong values"
                        : verdict == Verdict::kSlower
                            ? "dropped: slower than the plain shader"
                            : "dropped: it could not be tested"});
  }
  return findings;
}

void Tuner::AddCounters(Counters& counters) const {
  counters.kernels_tuned = kernels_tuned_;
  counters.paths_dropped = paths_dropped_;
}

}  // namespace strida::vulkan::internal
