#include "strida/onnx/model.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/input.h"
#include "strida/serde/writer.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::onnx {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

constexpr char kEverywhere[] = "onnx/testdata/everywhere.onnx";

Tensor<> Floats(const std::vector<float>& values, const Shape& shape) {
  return Must(AsArray(values, shape, CpuDevice()));
}

Expr Weight(const Model& model, const std::string& name) {
  const Entry* entry = model.weights().Find(name);
  if (entry == nullptr || entry->kind != EntryKind::kSparse) {
    return model.weights().Load(name, CpuDevice());
  }
  return ToDense(Must(model.weights().LoadSparse(name, CpuDevice())));
}

void ExpectSameWeights(const Model& a, const Model& b) {
  EXPECT_EQ(a.weights().entries(), b.weights().entries());
  for (const Entry& entry : a.weights().entries()) {
    EXPECT_THAT(Weight(a, entry.name), TensorBitsEq(Weight(b, entry.name)));
  }
}

// A model whose one initializer is `tensor`, in text format.
ModelProto WithInitializer(const std::string& tensor) {
  return FromText<ModelProto>(
      "ir_version: 8 opset_import {version: 15} graph {initializer {name: "
      "'w' " +
      tensor + "}}");
}

class ModelTest : public testing::Test {
 protected:
  ModelTest() {
    fs::create_directories(folder_);
    // Bazel's data files are links that lead out of their folder.
    for (const char* name : {"external.onnx", "external.bin"}) {
      WriteFile(Path(name), ReadFile(absl::StrCat("onnx/testdata/", name)));
    }
  }
  ~ModelTest() override { fs::remove_all(folder_); }
  std::string Path(const std::string& name) const { return folder_ / name; }

  absl::StatusOr<Model> OpenExternal(const std::string& location,
                                     const std::string& more = "") const {
    WriteFile(Path("m.onnx"),
              WithInitializer(
                  absl::StrCat("data_type: 1 dims: 2 data_location: EXTERNAL "
                               "external_data {key: 'location' value: '",
                               location, "'} ", more))
                  .SerializeAsString());
    return Model::Open(Path("m.onnx"));
  }

  const fs::path folder_ = fs::path(testing::TempDir()) / "model_test";
};

TEST_F(ModelTest, FindsWeightsWhereverTheySit) {
  const Model model = Must(Model::Open(kEverywhere));
  std::vector<std::string> listed;
  for (const Entry& entry : model.weights().entries()) {
    listed.push_back(entry.name + " " + entry.TypeString());
  }
  EXPECT_THAT(listed, ElementsAre("dense f32[2,3]", "linear sparse f32[2,3]",
                                  "pairs sparse f32[2,3]", "bias f32[3]",
                                  "offset f32[]", "flat i64[1]", "step f32[]",
                                  "step#2 f32[]", "factor f32[]"));
  EXPECT_THAT(Weight(model, "pairs"),
              TensorEq<float>({7, 0, 8, 0, 9, 0}, {2, 3}));
  EXPECT_THAT(Weight(model, "offset"), TensorEq<float>({0.5}, {}));
  EXPECT_THAT(Weight(model, "flat"), TensorEq<int64_t>({-1}));
  EXPECT_THAT(Weight(model, "factor"), TensorEq<float>({2}, {}));
  EXPECT_THAT(Weight(Must(Model::Open("onnx/testdata/lenient.onnx")), "linear"),
              TensorEq(Weight(model, "linear")));
}

TEST_F(ModelTest, DescribesItself) {
  const Model model = Must(Model::Open(kEverywhere));
  const Signature signature = Must(model.signature());
  ASSERT_EQ(signature.inputs.size(), 2);
  EXPECT_EQ(signature.inputs[0].type.ToString(), "f32[batch,2,3]");
  EXPECT_EQ(signature.outputs.at(0).type.ToString(), "f32[?]");
  EXPECT_THAT(model.opsets(), ElementsAre(Pair("", 17), Pair("local", 1)));
  EXPECT_THAT(model.CountOperators(),
              testing::IsSupersetOf({Pair("Constant", 4), Pair("Identity", 2),
                                     Pair("local.Scale", 1)}));
  EXPECT_EQ(model.weights().metadata().at("licence"), "Apache-2.0");
}

TEST_F(ModelTest, SavesTheSameBytes) {
  for (const char* path : {kEverywhere, "onnx/testdata/all_types.onnx",
                           "examples/digits/model.onnx"}) {
    ABSL_ASSERT_OK(Must(Model::Open(path)).Save(Path("copy.onnx")));
    EXPECT_EQ(ReadFile(Path("copy.onnx")), ReadFile(path)) << path;
  }
}

TEST_F(ModelTest, ReplacingWithTheSameValuesChangesNothing) {
  const Model original = Must(Model::Open(kEverywhere));
  Model model = Must(Model::Open(kEverywhere));
  for (const Entry& entry : original.weights().entries()) {
    ABSL_ASSERT_OK(
        model.Replace(entry.name, Must(Eval(Weight(original, entry.name)))));
  }
  EXPECT_TRUE(Equal(model.proto(), original.proto()));
  ABSL_ASSERT_OK(original.SaveWith(Path("same.onnx"),
                                   original.weights().contents(),
                                   original.weights().AsSource(CpuDevice())));
  EXPECT_EQ(ReadFile(Path("same.onnx")), ReadFile(kEverywhere));
}

TEST_F(ModelTest, ReplacesWeights) {
  Model model = Must(Model::Open(kEverywhere));
  const Tensor<> corner = Floats({0, 0, 0, 0, 0, 3}, {2, 3});
  ABSL_ASSERT_OK(model.Replace("pairs", corner));
  ABSL_ASSERT_OK(model.Replace("dense", Must(ToSparse(corner))));
  ABSL_ASSERT_OK(model.Replace("step#2", Floats({8}, {})));
  ABSL_ASSERT_OK(model.Replace("offset", Floats({9}, {})));
  EXPECT_EQ(model.weights().Find("pairs")->num_stored, 1);
  EXPECT_THAT(model.Replace("bias", corner),
              Refused("tensor 'bias': the model has f32[3], not f32[2,3]"));
  EXPECT_THAT(model.Replace("flat", Floats({1}, 1)), Refused("has i64[1]"));
  EXPECT_THAT(model.Replace("nothing", corner), Refused("no weight named"));

  ABSL_ASSERT_OK(model.Save(Path("new.onnx")));
  const Model saved = Must(Model::Open(Path("new.onnx")));
  ExpectSameWeights(saved, model);
  EXPECT_THAT(Weight(saved, "pairs"), TensorEq(corner));
  EXPECT_THAT(Weight(saved, "dense"), TensorEq(corner));
  EXPECT_THAT(Weight(saved, "step#2"), TensorEq<float>({8}, {}));
  EXPECT_THAT(Weight(saved, "offset"), TensorEq<float>({9}, {}));
}

TEST_F(ModelTest, ListingCopiesNoData) {
  const Input input = Must(Input::FromFile("examples/digits/model.onnx"));
  const Model model = Must(Model::Open(input));
  const auto raw = model.proto().graph().initializer(0).raw_data().TryFlat();
  ASSERT_TRUE(raw.has_value());
  EXPECT_GT(raw->data(), input.bytes().data());
  EXPECT_LT(raw->data(), input.bytes().data() + input.size());
}

TEST_F(ModelTest, MovesDataOutAndIn) {
  const Model original = Must(Model::Open(kEverywhere));
  const Model theirs = Must(Model::Open(Path("external.onnx")));
  ExpectSameWeights(theirs, original);
  ABSL_ASSERT_OK(theirs.Save(Path("in.onnx"), {Placement::kInline}));
  EXPECT_EQ(ReadFile(Path("in.onnx")), ReadFile(kEverywhere));

  ABSL_ASSERT_OK(original.Save(Path("out.onnx"), {Placement::kExternal, 12}));
  EXPECT_EQ(fs::file_size(Path("out.onnx.data")), 64 + 12);
  ExpectSameWeights(Must(Model::Open(Path("out.onnx"))), original);
  EXPECT_THAT(
      original.Save(Path("out.onnx"), {Placement::kExternal, 0, "out.onnx"}),
      Refused("a name of its own"));
  EXPECT_THAT(
      original.Save(Path("out.onnx"), {Placement::kExternal, 0, "../x"}),
      Refused("leaves"));
}

TEST_F(ModelTest, SavesOntoItsOwnFiles) {
  Model model = Must(Model::Open(Path("external.onnx")));
  ABSL_ASSERT_OK(model.Replace("dense", Floats({6, 5, 4, 3, 2, 1}, {2, 3})));
  for (int i = 0; i < 2; ++i) {
    ABSL_ASSERT_OK(
        model.Save(Path("external.onnx"), {.location = "external.bin"}));
    const Model saved = Must(Model::Open(Path("external.onnx")));
    ExpectSameWeights(saved, model);
    EXPECT_EQ(saved.proto().graph().initializer(0).data_location(),
              TensorProto::EXTERNAL);
  }
}

TEST_F(ModelTest, LoadsFromHuggingFacesCache) {
  fs::create_directories(Path("blobs"));
  fs::create_directories(Path("snapshots/1"));
  for (const std::string name : {"external.onnx", "external.bin"}) {
    fs::rename(Path(name), Path("blobs/hash-" + name));
    fs::create_symlink("../../blobs/hash-" + name, Path("snapshots/1/" + name));
  }
  ExpectSameWeights(Must(Model::Open(Path("snapshots/1/external.onnx"))),
                    Must(Model::Open(kEverywhere)));
}

TEST_F(ModelTest, LoadsFromHuggingFacesSharedBlobs) {
  const std::string repository = Path("models--org--name/");
  fs::create_directories(repository + "blobs");
  fs::create_directories(repository + "snapshots/1");
  for (const auto& [name, hash] :
       {std::pair<std::string, std::string>("external.onnx", "ab"),
        {"external.bin", "cd"}}) {
    const std::string shared = absl::StrCat("blobs/", hash, "/", hash, "01");
    fs::create_directories(Path("blobs/" + hash));
    fs::rename(Path(name), Path(shared));
    fs::create_symlink("../../" + shared,
                       absl::StrCat(repository, "blobs/", hash));
    fs::create_symlink("../../blobs/" + hash,
                       absl::StrCat(repository, "snapshots/1/", name));
  }
  ExpectSameWeights(Must(Model::Open(repository + "snapshots/1/external.onnx")),
                    Must(Model::Open(kEverywhere)));
}

TEST_F(ModelTest, FingerprintsWhatAModelComputes) {
  const auto of_file = [&](const std::string& name) {
    return Must(TensorFile::Open(Must(Input::FromFile(Path(name))),
                                 {.formats = {&ModelFormat()}}))
        .contents()
        .program_fingerprint;
  };
  const auto of = [&](const ModelProto& proto) {
    WriteFile(Path("m.onnx"), proto.SerializeAsString());
    return of_file("m.onnx");
  };
  Model model = Must(Model::Open(kEverywhere));
  const std::string original = of(model.proto());
  ASSERT_FALSE(original.empty());
  EXPECT_EQ(of_file("external.onnx"), original);
  ABSL_ASSERT_OK(model.Replace("pairs", Floats({0, 0, 0, 0, 0, 3}, {2, 3})));
  for (const char* name : {"offset", "step", "step#2", "factor"}) {
    ABSL_ASSERT_OK(model.Replace(name, Floats({77}, {})));
  }
  ModelProto described = model.proto();
  described.set_producer_name("another");
  described.mutable_graph()->mutable_node(0)->set_name("first");
  described.mutable_graph()->mutable_node(0)->set_domain("");
  described.mutable_graph()->add_value_info()->set_name("x");
  EXPECT_EQ(of(described), original);

  const auto with = [&](const char* more) {
    ModelProto proto = model.proto();
    proto.MergeFrom(FromText<ModelProto>(more));
    return of(proto);
  };
  for (const char* more :
       {"opset_import {domain: 'x' version: 1}",
        "graph {output {name: 'dense'}}", "functions {name: 'f'}"}) {
    EXPECT_NE(with(more), original) << more;
  }
  const std::string one =
      with("graph {node {attribute {t {data_type: 2 int32_data: 49}}}}");
  EXPECT_EQ(with("graph {node {attribute {t {data_type: 2 raw_data: '1'}}}}"),
            one);
  EXPECT_NE(with("graph {node {attribute {t {data_type: 2 raw_data: '2'}}}}"),
            one);
}

TEST_F(ModelTest, ChecksExternalData) {
  const auto entry = [](const char* key, const char* value) {
    return absl::StrCat("external_data {key: '", key, "' value: '", value,
                        "'}");
  };
  EXPECT_THAT(
      Weight(Must(OpenExternal("external.bin", entry("offset", "4"))), "w"),
      TensorEq<float>({2, 3}));
  EXPECT_THAT(OpenExternal("external.bin", entry("offset", "-4")),
              Refused("the offset '-4'"));
  EXPECT_THAT(OpenExternal("external.bin", entry("offset", "44")),
              Refused("tensor 'w': external_data: 'external.bin': truncated"));
  EXPECT_THAT(OpenExternal("external.bin", entry("length", "12")),
              Refused("the length is 12"));
  EXPECT_THAT(OpenExternal("missing.bin"), Refused("missing.bin"));

  const std::string outside = folder_.parent_path() / "outside.bin";
  WriteFile(outside, "12345678");
  fs::create_symlink(outside, Path("link.bin"));
  for (const std::string& location :
       {outside, std::string("../outside.bin"), std::string("link.bin")}) {
    EXPECT_THAT(OpenExternal(location), Refused("leaves the file's folder"));
  }
}

TEST_F(ModelTest, KeepsTypesFromALaterRelease) {
  ModelProto proto = WithInitializer("data_type: 40 dims: 4 raw_data: 'abc'");
  proto.mutable_graph()->mutable_unknown_fields()->AddVarint(99, 1);
  const Model model = Must(Model::FromProto(proto));
  EXPECT_EQ(model.weights().entries().at(0).TypeString(), "onnx_type_40[4]");
  EXPECT_THAT(model.weights().Load("w", CpuDevice()), Refused("onnx_type_40"));
  ABSL_ASSERT_OK(model.Save(Path("out.onnx"), {Placement::kExternal, 0}));
  ABSL_ASSERT_OK(Must(Model::Open(Path("out.onnx")))
                     .Save(Path("in.onnx"), {Placement::kInline}));
  EXPECT_EQ(ReadFile(Path("in.onnx")), proto.SerializeAsString());
}

TEST_F(ModelTest, LeavesAMalformedAttributeInline) {
  const auto proto = FromText<ModelProto>(
      "graph {node {attribute {t {data_type: 7 dims: 3 raw_data: 'abc'}}}}");
  ABSL_ASSERT_OK(Must(Model::FromProto(proto))
                     .Save(Path("out.onnx"), {Placement::kExternal, 0}));
  EXPECT_EQ(ReadFile(Path("out.onnx")), proto.SerializeAsString());
}

TEST_F(ModelTest, RecognizesAGitLfsPointer) {
  WriteFile(Path("m.onnx"), "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(Model::Open(Path("m.onnx")), Refused("git lfs pull"));
}

TEST_F(ModelTest, KeepsSharedDataSharedAndReadsManyFiles) {
  ModelProto proto = WithInitializer(
      "data_type: 2 dims: 1 data_location: EXTERNAL "
      "external_data {key: 'location'}");
  const TensorProto first = proto.graph().initializer(0);
  proto.mutable_graph()->clear_initializer();
  for (int i = 0; i < 200; ++i) {
    TensorProto& tensor = *proto.mutable_graph()->add_initializer() = first;
    tensor.set_name(absl::StrCat("w", i));
    tensor.mutable_external_data(0)->set_value(absl::StrCat(i % 100));
    WriteFile(Path(absl::StrCat(i % 100)), std::string(1, i % 100));
  }
  WriteFile(Path("m.onnx"), proto.SerializeAsString());
  ABSL_ASSERT_OK(Must(Model::Open(Path("m.onnx"))).Save(Path("one.onnx")));
  EXPECT_EQ(fs::file_size(Path("one.onnx.data")), (99 * 64) + 1);
  EXPECT_THAT(Weight(Must(Model::Open(Path("one.onnx"))), "w199"),
              TensorEq<uint8_t>({99}));
}

TEST_F(ModelTest, AFailedSaveLeavesTheOldFile) {
  WriteFile(Path("old.onnx"), "old");
  const Model model = Must(Model::Open(kEverywhere));
  const Tensor<> wrong = Floats({1}, 1);
  EXPECT_THAT(
      model.SaveWith(Path("old.onnx"), {{*model.weights().Find("dense")}},
                     {.dense = [&](size_t) { return wrong.View(); }}),
      Refused("its data is f32[1]"));
  EXPECT_EQ(ReadFile(Path("old.onnx")), "old");
}

TEST_F(ModelTest, NeverChangesAnotherModelsData) {
  const Model original = Must(Model::Open(kEverywhere));
  SaveOptions external = {Placement::kExternal, 0};
  external.old_files.remove = true;
  ABSL_ASSERT_OK(original.Save(Path("m.onnx"), external));
  fs::copy(Path("m.onnx"), Path("copy.onnx"));
  Model changed = Must(Model::Open(Path("copy.onnx")));
  ABSL_ASSERT_OK(changed.Replace("dense", Floats({6, 5, 4, 3, 2, 1}, {2, 3})));
  for (int i = 0; i < 2; ++i) {
    ABSL_ASSERT_OK(changed.Save(Path("m.onnx"), external));
    ExpectSameWeights(Must(Model::Open(Path("m.onnx"))), changed);
    ExpectSameWeights(Must(Model::Open(Path("copy.onnx"))), original);
  }
  EXPECT_FALSE(fs::exists(Path("m.onnx.1.data")));
  EXPECT_TRUE(fs::exists(Path("m.onnx.2.data")));
  ABSL_ASSERT_OK(changed.Save(Path("m.onnx"), {.placement = Placement::kInline,
                                               .old_files = {.remove = true}}));
  EXPECT_FALSE(fs::exists(Path("m.onnx.2.data")));
}

TEST_F(ModelTest, LeavesOldDataAndTellsOfAll) {
  const Model model = Must(Model::Open(Path("external.onnx")));
  fs::create_directory(Path("sub"));
  for (const auto& [location, second] : {std::pair("sub/w.bin", "sub/w.1.bin"),
                                         {"w", "w.1"},
                                         {"w.7.x", "w.7.1.x"}}) {
    std::vector<std::string> left;
    SaveOptions options = {.location = location};
    options.old_files.on_left = [&](const auto& paths) { left = paths; };
    for (int i = 0; i < 3; ++i)
      ABSL_ASSERT_OK(model.Save(Path("m.onnx"), options));
    EXPECT_THAT(left, UnorderedElementsAre(Path(location), Path(second)));
    options.old_files.remove = true;
    ABSL_ASSERT_OK(model.Save(Path("m.onnx"), options));
    EXPECT_FALSE(fs::exists(Path(location)) || fs::exists(Path(second)));
  }

  // A file of another name is never removed.
  std::vector<std::string> left;
  ABSL_ASSERT_OK(model.Save(
      Path("external.onnx"),
      {.old_files = {true, [&](const auto& paths) { left = paths; }}}));
  EXPECT_THAT(left, ElementsAre(Path("external.bin")));
}

}  // namespace
}  // namespace strida::onnx
