// The targets for NumPy's, safetensors', PyTorch's and burn's files.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/burn/burn.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tools/checks/fuzz/framing.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

using Seeds = std::vector<std::string>;

constexpr std::string_view kFixtures = "serde/testing/data";
constexpr std::string_view kBurnFixtures = "serde/burn/testdata";

constexpr SizeField kSafetensorsSize = {0, 8};
constexpr SizeField kBurnpackSize = {6, 4};
SizeField NpySize(std::string_view file) {
  return {8, file.size() > 6 && file[6] == 1 ? size_t{2} : size_t{4}};
}

// The content tells the format, and where it cannot, `name` does.
Verdict CheckBytes(std::string_view bytes, std::string_view name,
                   const ReadOptions& options = AnyFormat()) {
  return CheckFile(TensorFile::Open(InMemory(bytes, name), options));
}

Seeds WithLooseZips(const Seeds& files) {
  Seeds seeds = files;
  for (const std::string& file : files) {
    if (file.starts_with("PK")) seeds.push_back(LoosenZip(file));
  }
  return seeds;
}

Seeds NumpySeeds() {
  Seeds seeds = WithLooseZips(ReadFiles(kFixtures, {".npz"}));
  for (const std::string& file : ReadFiles(kFixtures, {".npy"})) {
    seeds.insert(seeds.end(), {file, LoosenHeader(file, NpySize(file))});
  }
  return seeds;
}

Verdict CheckNumpy(std::string_view input) {
  ReadOptions options = AnyFormat();
  // For void arrays.
  constexpr DType kElements[] = {DType::kBF16, DType::kI4, DType::kBool};
  if (const size_t i = input.size() % 8; i < std::size(kElements)) {
    options.element = kElements[i];
  }
  if (input.starts_with('\x93')) {
    return CheckBytes(FrameHeader(input, NpySize(input)), "x.npy", options);
  }
  return CheckBytes(FrameZip(input), "x.npz", options);
}

Seeds SafetensorsSeeds() {
  Seeds seeds = ReadFiles(kFixtures, {".json"});
  for (const std::string& file : ReadFiles(kFixtures, {".safetensors"})) {
    seeds.insert(seeds.end(), {file, LoosenHeader(file, kSafetensorsSize)});
  }
  return seeds;
}

Verdict CheckSafetensors(std::string_view input) {
  if (absl::StrContains(input, "weight_map")) {
    return CheckFile(
        TensorFile::Open(OnDisk(input, "x.index.json"), AnyFormat()));
  }
  return CheckBytes(FrameHeader(input, kSafetensorsSize), "x.safetensors");
}

Seeds PyTorchSeeds() {
  return WithLooseZips(ReadFiles(kFixtures, {".pt", ".pth", ".ckpt", ".ot"}));
}

Verdict CheckPyTorch(std::string_view input) {
  const bool is_script = absl::StrContains(input, "constants.pkl");
  return CheckBytes(FrameZip(input), is_script ? "x.ot" : "x.pt");
}

// A .bin record needs a name for each tensor, so a seed gives their number.
constexpr char kBinMark = '#';

Seeds BurnSeeds() {
  Seeds seeds = ReadFiles(kBurnFixtures, {".bpk", ".mpk", ".json", ".gz"});
  const auto read = [](std::string_view name) {
    return ReadFile(absl::StrCat(kBurnFixtures, "/", name));
  };
  const TensorFile saved =
      TensorFile::Open(InMemory(read("saved.bpk"), ""), AnyFormat()).value();
  const auto count = static_cast<char>(saved.entries().size());
  // In half precision: floats, integers, and values that could be either.
  seeds.emplace_back(
      R"({"metadata":{"float":"f16","int":"i16","format":"","version":"0.13.2",)"
      R"("settings":""},"item":[{"value":[48128],"shape":[1]},)"
      R"({"value":[-1],"shape":[1]},{"value":[300],"shape":[1]},[1,0.5],"a"]})");
  seeds.insert(seeds.end(), {LoosenHeader(read("saved.bpk"), kBurnpackSize),
                             std::string{kBinMark, count} + read("saved.bin"),
                             std::string{kBinMark, 1} + read("0.13.bin")});
  return seeds;
}

Verdict CheckBurn(std::string_view input) {
  if (input.size() >= 2 && input[0] == kBinMark) {
    std::vector<std::string> names(static_cast<uint8_t>(input[1]));
    for (size_t i = 0; i < names.size(); ++i) names[i] = absl::StrCat("p", i);
    return CheckFile(
        OpenBurnBin(InMemory(input.substr(2), "x.bin"), names, AnyFormat()));
  }
  ReadOptions options = AnyFormat();
  if (input.size() % 2 == 0) options.element = DType::kI16;
  return CheckBytes(FrameHeader(input, kBurnpackSize),
                    input.starts_with('{') ? "x.json" : "x.mpk", options);
}

}  // namespace

Target NumpyTarget() { return {"numpy", NumpySeeds, CheckNumpy}; }
Target SafetensorsTarget() {
  return {"safetensors", SafetensorsSeeds, CheckSafetensors};
}
Target PyTorchTarget() { return {"pytorch", PyTorchSeeds, CheckPyTorch}; }
Target BurnTarget() { return {"burn", BurnSeeds, CheckBurn}; }

}  // namespace strida::fuzz
