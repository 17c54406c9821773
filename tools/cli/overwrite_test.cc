// No command destroys data unless it is told to.

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/tools/cli/test_fixture.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;
using onnx::ReadFile;
using ::testing::AllOf;
using ::testing::HasSubstr;

class Overwrite : public Strida {
 protected:
  // The bytes of each file, but for those that Run itself writes.
  std::map<std::string, std::string> Snapshot() const {
    std::map<std::string, std::string> files;
    for (const auto& file : fs::recursive_directory_iterator(folder_)) {
      if (file.is_regular_file()) files[file.path()] = ReadFile(file.path());
    }
    for (const char* own : {"stdout", "stderr", "code"}) files.erase(Path(own));
    return files;
  }

  // The command changes nothing, until it is given --force.
  void ExpectNeedsForce(const std::string& arguments,
                        const std::string& message) const {
    const auto before = Snapshot();
    EXPECT_THAT(Run(arguments, 2),
                AllOf(HasSubstr(message), HasSubstr("pass --force")))
        << arguments;
    EXPECT_TRUE(Snapshot() == before) << arguments;
    Run(arguments + " --force");
    EXPECT_FALSE(Snapshot() == before) << arguments;
    for (const auto& [path, bytes] : before) onnx::WriteFile(path, bytes);
  }
};

TEST_F(Overwrite, RefusesToLoseAnythingOfIn) {
  fs::create_symlink("checkpoint.ckpt", Path("link.pt"));
  fs::create_directory_symlink(".", Path("here"));
  Run("convert everywhere.onnx tagged.safetensors --densify");
  Run("convert net.safetensors one.npz --only steps");
  Save("large.npy", {{"", Make({1e10})}});
  Save("half.npy", {{"", Make({0.5})}});
  const std::pair<const char*, const char*> kCases[] = {
      {"checkpoint.ckpt checkpoint.ckpt --dtype f16", "skipped values such as"},
      {"checkpoint.ckpt link.pt", "OUT is IN"},
      {"link.pt here/checkpoint.ckpt", "OUT is IN"},
      {"net.safetensors net.safetensors --only steps", "2 tensors that --only"},
      {"tagged.safetensors tagged.safetensors --to npz", "would lose metadata"},
      {"tagged.safetensors tagged.safetensors --to onnx --into everywhere.onnx",
       "would lose metadata"},
      {"one.npz one.npz --to npy", "the name 'steps'"},
      {"sparse.pt sparse.pt", " layout of '"},
      {"sequence.pb sequence.pb --to npz", "the structure"},
      {"large.npy large.npy --dtype f16", "that f16 cannot hold"},
      {"half.npy half.npy --dtype i8", "that i8 cannot hold"},
      {"half.npy half.npy --dtype bool", "that bool cannot hold"},
      {"model.onnx model.onnx --dtype f16", "--into keeps the graph"},
      {"script.ot script.ot --to pytorch", "TorchScript's code"},
  };
  for (const auto& [arguments, message] : kCases) {
    ExpectNeedsForce(absl::StrCat("convert ", arguments), message);
  }
}

TEST_F(Overwrite, SparesWhatItCannotReadAndNeverPrunesItsInput) {
  onnx::WriteFile(Path("weights.bin"), "some model's external data");
  ExpectNeedsForce("convert net.safetensors weights.bin", "cannot be read");
  fs::copy_file(Path("net.safetensors"), Path("m-00001-of-00002.safetensors"));
  ExpectNeedsForce(
      "convert m-00001-of-00002.safetensors m.safetensors.index.json --prune",
      "could remove the input");
}

TEST_F(Overwrite, RewritesABurnRecordInPlace) {
  Run("convert net.safetensors a.mpk");
  EXPECT_EQ(Run("convert a.mpk a.mpk"), "");
}

TEST_F(Overwrite, RefusesToPutTensorsInPlaceOfMore) {
  Run("convert model.onnx orphan.onnx --external-data");
  fs::remove(Path("orphan.onnx.data"));
  Run("convert net.safetensors nodeless.onnx");
  fs::create_hard_link(Path("checkpoint.ckpt"), Path("hard.pt"));
  const std::pair<const char*, const char*> kCases[] = {
      {"convert net.safetensors model.onnx", "would lose the graph"},
      {"convert net.safetensors orphan.onnx", "would lose the graph"},
      {"convert nodeless.onnx model.onnx", "would lose the graph"},
      {"convert net.safetensors model.onnx --into nodeless.onnx", "the graph"},
      {"convert net.safetensors script.ot --to npz", "TorchScript's code"},
      {"convert checkpoint.ckpt hard.pt", "skipped values"},
      {"convert net.safetensors checkpoint.ckpt", "skipped values"},
      {"run model.onnx --input pixels.npy --output everywhere.onnx",
       "the graph"},
  };
  for (const auto& [arguments, message] : kCases) {
    ExpectNeedsForce(arguments, message);
  }
}

TEST_F(Overwrite, SparesWhatItReads) {
  Run("convert model.onnx m.onnx --external-data");
  Run("convert model.onnx w.npz");
  Run("convert pixels.npy p.index.json");
  fs::create_symlink("m.onnx.data", Path("data.npz"));
  fs::create_directory(Path("out"));
  Run("convert pixels.npy out/output_0.pb");
  const std::pair<const char*, const char*> kCases[] = {
      {"convert m.onnx m.onnx.data --to npz", "holds data of m.onnx"},
      {"convert m.onnx data.npz", "holds data of m.onnx"},
      {"convert w.npz m.onnx.data --to onnx --into m.onnx", "data of m.onnx"},
      {"convert p.index.json p-00001-of-00001.safetensors --dtype f16",
       "holds data of p.index.json"},
      {"run m.onnx --input pixels.npy --output data.npz", "data of m.onnx"},
      {"run m.onnx --input pixels.npy --output m.onnx", "replace the model"},
      {"run m.onnx --input pixels.npy --output pixels.npy", "replace an input"},
      {"run m.onnx --input p.index.json --output p-00001-of-00001.safetensors",
       "holds data of p.index.json"},
      {"run m.onnx --input out/output_0.pb --output-dir out", "an input"},
  };
  for (const auto& [arguments, message] : kCases) {
    ExpectNeedsForce(arguments, message);
  }
}

TEST_F(Overwrite, SparesHuggingFacesBlobs) {
  fs::create_directories(Path("blobs/ab"));
  fs::copy(Path("net.safetensors"), Path("blobs/ab/ab12"));
  fs::create_symlink("blobs/ab/ab12", Path("w.safetensors"));
  ExpectNeedsForce("convert w.safetensors w.safetensors --dtype f16",
                   "Hugging Face's cache");
}

TEST_F(Overwrite, ReplacesWhatLosesNothing) {
  for (int again = 0; again < 2; ++again) {
    for (const char* out : {"o.pt", "o.npz", "o.onnx", "o.mpk", "o.bpk"}) {
      Run(absl::StrCat("convert net.safetensors --only 'net*' ", out));
    }
    Run("run model.onnx --input pixels.npy --output p.onnx --output-dir out");
  }
  Run("convert o.pt o.pt --dtype bf16 --rename net=module --only '*'");
  Run("convert model.onnx model.onnx");
  Run("convert model.onnx model.onnx --into model.onnx --only fc1.bias");
  Run("convert model.onnx everywhere.onnx");

  // The other name keeps the old bytes.
  const std::string whole = ReadFile(Path("net.safetensors"));
  fs::create_hard_link(Path("net.safetensors"), Path("hard.safetensors"));
  Run("convert net.safetensors net.safetensors --only steps", 2);
  Run("convert net.safetensors hard.safetensors --only steps");
  EXPECT_EQ(ReadFile(Path("net.safetensors")), whole);
}

TEST_F(Overwrite, LeavesOldDataUntilAskedToPrune) {
  EXPECT_EQ(Run("convert model.onnx m.onnx --external-data"), "");
  EXPECT_THAT(Run("convert m.onnx m.onnx"),
              AllOf(HasSubstr("left m.onnx.data ("), HasSubstr("--prune")));
  EXPECT_THAT(Run("convert m.onnx m.onnx"),
              AllOf(HasSubstr("left m.onnx.data ("),
                    HasSubstr("left m.onnx.1.data (")));
  EXPECT_EQ(Run("convert m.onnx m.onnx --prune"), "");
  for (const char* name : {"m.onnx.data", "m.onnx.1.data", "m.onnx.2.data"}) {
    EXPECT_FALSE(fs::exists(Path(name))) << name;
  }
  Run("diff m.onnx model.onnx");

  const std::string run = "run m.onnx --input pixels.npy --output p.index.json";
  Run(run);
  EXPECT_THAT(Run(run), HasSubstr("left p-00001-of-00001.safetensors"));
  Run(run + " --prune");
  EXPECT_FALSE(fs::exists(Path("p-00001-of-00001.safetensors")));
}

TEST_F(Overwrite, TensorDataThatNoEntryReachesIsAnError) {
  onnx::WriteFile(Path("part.index.json"),
                  R"({"weight_map": {"steps": "net.safetensors"}})");
  for (const char* arguments :
       {"convert part.index.json x.npz",
        "convert part.index.json x.npz --only 's*'",
        "diff part.index.json part.index.json",
        "diff net.safetensors part.index.json --tensors-only"}) {
    EXPECT_THAT(Run(arguments, 2), HasSubstr("that the index omits"));
  }
  EXPECT_FALSE(fs::exists(Path("x.npz")));
  Run("convert part.index.json x.npz --only steps");
  EXPECT_THAT(Run("convert part.index.json x.npz --force"),
              HasSubstr("skipped 'net.fc.bias'"));
}

}  // namespace
}  // namespace strida::cli
