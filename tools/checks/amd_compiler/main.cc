// Compiles every candidate of each workload's kernels with AMD's compiler, and
// prints what they take. .ci/checks/33-amd-compiler.sh finds it a driver.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tools/checks/amd_compiler/absent_card.h"
#include "strida/tools/checks/amd_compiler/kernel_log.h"
#include "strida/tools/checks/amd_compiler/workloads.h"

ABSL_FLAG(std::vector<std::string>, cards,
          std::vector<std::string>({"navi21", "navi31", "gfx1200"}),
          "The cards, as RADV names them. By default RDNA 2, 3 and 4.");
ABSL_FLAG(std::string, only, "",
          "Takes only the workloads whose names contain this.");
ABSL_FLAG(bool, listings, false, "Prints each shader's instructions.");

namespace strida::amd_compiler {
namespace {

using vulkan::internal::MakeRecipe;
using vulkan::internal::Pass;
using vulkan::internal::Recipe;

// The most vector instructions that a workload may take in f16, over f32's.
constexpr std::pair<std::string_view, double> kHalfCosts[] = {
    {"add", 2}, {"matrix by vector", 1.3}};

// Too large for registers, so that it shows whether a spill is noticed.
constexpr std::string_view kSpillingShader = R"(#version 460
layout(local_size_x = 64) in;
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words words; };
void main() {
  uint table[1024], id = gl_LocalInvocationID.x;
  for (uint i = 0; i < 1024; ++i) table[i] = words.at[i + id];
  words.at[id] = table[words.at[id]];
})";

absl::Status CheckNoSpill(const Compiled& shader) {
  // So many scalars fit in the lanes of one vector register, and touch no
  // memory.
  constexpr int64_t kLanes = 32;
  if (shader.spilled_vectors == 0 && shader.scratch_bytes == 0 &&
      shader.spilled_scalars <= kLanes) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(absl::StrFormat(
      "spills %d vector and %d scalar registers, and takes %d bytes of scratch",
      shader.spilled_vectors, shader.spilled_scalars, shader.scratch_bytes));
}

// The examination of one card.
class Examiner {
 public:
  Examiner(std::string name, const AbsentCard& card)
      : name_(std::move(name)), card_(card) {}

  const std::vector<std::string>& faults() const { return faults_; }

  void Run() {
    absl::PrintF("\n%-30s %-26s %9s %6s %5s %12s\n", name_, "shader",
                 "registers", "shared", "waves", "instructions");
    const auto spilling =
        card_.Compile({.source = std::string(kSpillingShader)}, false);
    if (!spilling.ok() || CheckNoSpill(*spilling).ok()) {
      Note("the check", absl::InternalError("a spill goes unnoticed"));
    }
    if (name_ == "navi31" && !Expected(DType::kF16)) {
      Note("the check", absl::InternalError("no matrix units were found"));
    }

    auto owned = std::make_unique<KernelLog>(*card_.device().backend());
    KernelLog& log = *owned;
    const Device device(std::move(owned));
    const std::string only = absl::GetFlag(FLAGS_only);
    for (const Workload& workload : Workloads(device)) {
      if (!absl::StrContains(workload.name, only)) continue;
      log.Take();
      Note(workload.name, Eval(workload.expr).status());
      Note(workload.name, Examine(workload, log.Take()));
    }
    if (instructions_.empty()) Note(only, absl::NotFoundError("no workload"));
    for (const auto& [name, most] : kHalfCosts) {
      if (absl::StrContains(name, only)) Note(name, CheckHalfCost(name, most));
    }
  }

 private:
  void Note(std::string_view what, const absl::Status& status) {
    if (status.ok()) return;
    faults_.push_back(absl::StrCat(name_, ", ", what, ": ", status.message()));
  }

  // The instruction with which the card should multiply `dtype`, if any.
  std::optional<std::string_view> Expected(std::optional<DType> dtype) const {
    if (!dtype) return std::nullopt;
    if (card_.capabilities().UnitFor(*dtype, *dtype)) return "v_wmma";
    if (dtype == DType::kI8) return "v_dot4";
    return std::nullopt;
  }

  absl::Status Examine(const Workload& workload,
                       const std::vector<backend::Kernel>& kernels) {
    if (kernels.empty()) return absl::NotFoundError("launches nothing");
    const auto expected = Expected(workload.multiplies);
    bool shows_expected = false;
    for (const backend::Kernel& kernel : kernels) {
      bool all_show_it = true;
      for (int candidate = 0, count = 1; candidate < count; ++candidate) {
        STRIDA_ASSIGN_OR_RETURN(
            const Recipe recipe,
            MakeRecipe(kernel, card_.capabilities(), candidate));
        count = recipe.candidates;
        bool shows_it = false;
        for (const Pass& pass : recipe.passes) {
          const Compiled* shader =
              Compile(workload, pass,
                      count > 1 ? absl::StrCat(pass.name, " #", candidate)
                                : std::string(pass.name));
          if (shader == nullptr) continue;
          shows_it |= expected && absl::StrContains(shader->listing, *expected);
          if (candidate == 0) {
            instructions_[workload.name] += shader->vector_instructions;
          }
        }
        all_show_it &= shows_it;
      }
      shows_expected |= all_show_it;
    }
    if (!expected || shows_expected) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat("runs without ", *expected));
  }

  // Compiles, prints and judges a shader the first time that it comes. Null if
  // it is refused.
  const Compiled* Compile(const Workload& workload, const Pass& pass,
                          std::string_view label) {
    const bool prints = absl::GetFlag(FLAGS_listings);
    const bool lists = prints || Expected(workload.multiplies).has_value();
    const auto [place, is_new] = shaders_.try_emplace(pass.source);
    absl::StatusOr<Compiled>& shader = place->second;
    if (is_new || (lists && shader.ok() && shader->listing.empty())) {
      shader = card_.Compile(pass, lists);
    }
    if (is_new) {
      Note(absl::StrCat(workload.name, ", ", label),
           shader.ok() ? CheckNoSpill(*shader) : shader.status());
    }
    if (!shader.ok()) return nullptr;
    if (is_new) {
      absl::PrintF("%-30s %-26s %9d %6d %5d %12d\n%s", workload.name, label,
                   shader->registers, shader->shared_bytes, shader->waves,
                   shader->vector_instructions,
                   prints ? shader->listing.c_str() : "");
    }
    return &*shader;
  }

  absl::Status CheckHalfCost(std::string_view name, double most) {
    const int64_t half = instructions_[absl::StrCat(name, " f16")];
    const int64_t single = instructions_[absl::StrCat(name, " f32")];
    const double ratio =
        static_cast<double>(half) / static_cast<double>(single);
    const std::string text = absl::StrFormat(
        "%d vector instructions in f16 and %d in f32: %.2f times, of at most "
        "%g",
        half, single, ratio, most);
    absl::PrintF("%s: %s\n", name, text);
    return half > 0 && ratio <= most ? absl::OkStatus()
                                     : absl::OutOfRangeError(text);
  }

  const std::string name_;
  const AbsentCard& card_;
  // By source.
  absl::flat_hash_map<std::string, absl::StatusOr<Compiled>> shaders_;
  // By workload: those of the best guess's shaders.
  absl::flat_hash_map<std::string, int64_t> instructions_;
  std::vector<std::string> faults_;
};

int Main() {
  std::vector<std::string> faults;
  for (const std::string& name : absl::GetFlag(FLAGS_cards)) {
    const absl::StatusOr<AbsentCard> card = AbsentCard::Open(name);
    if (!card.ok()) {
      faults.push_back(absl::StrCat(name, ": ", card.status().message()));
      continue;
    }
    Examiner examiner(name, *card);
    examiner.Run();
    faults.insert(faults.end(), examiner.faults().begin(),
                  examiner.faults().end());
  }
  for (const std::string& fault : faults) absl::PrintF("FAILED %s\n", fault);
  return faults.empty() ? 0 : 1;
}

}  // namespace
}  // namespace strida::amd_compiler

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  return strida::amd_compiler::Main();
}
