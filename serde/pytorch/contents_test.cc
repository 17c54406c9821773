// What a checkpoint's listing says of the values that are not its entries.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/serde/pytorch/test_archives.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/serde/zip/zip_reader.h"

namespace strida::test {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

auto Skips(const char* name, const char* description) {
  return FieldsAre(name, description, Not(IsEmpty()), false);
}

std::string Fingerprint(std::string_view pickle) {
  return OpenPickle("}\x8c\1v" + std::string(pickle) + "s")
      ->skipped()
      .at(0)
      .fingerprint;
}

TEST(TorchContentsTest, ListsWhatItSkips) {
  for (const char* name : {"checkpoint.ckpt", "legacy.pth"}) {
    EXPECT_THAT(
        OpenTensorFile(FixturePath(name))->skipped(),
        ElementsAre(Skips("epoch", "int 12"), Skips("loss", "float 0.25"),
                    Skips("state.0.moments.1", "None"),
                    Skips("batch.1", "int 1"),
                    Skips("args", "argparse.Namespace(...)"),
                    Skips("itself", "reference to a value that holds it")));
  }
  EXPECT_EQ(OpenTensorFile(FixturePath("checkpoint.ckpt"))->skipped(),
            OpenTensorFile(FixturePath("legacy.pth"))->skipped());
  EXPECT_THAT(OpenTensorFile(FixturePath("views.pt"))->skipped(),
              ElementsAre(Skips("tagged.tag", "str 'attribute'")));
}

TEST(TorchContentsTest, OnlyListsCalls) {
  EXPECT_THAT(OpenPickle("cbuiltins\nprint\n\x8c\2hi\x85R")->skipped(),
              ElementsAre(Skips("", "builtins.print(...)")));
  const auto wrap = [](const std::string& more) {
    return OpenPickle("cmine\nwrap\n" + TensorPickle() + more + "\x86R")
        .value();
  };
  EXPECT_THAT(wrap("K\1").skipped(),
              ElementsAre(Skips("", "mine.wrap(...), apart from its tensors")));
  EXPECT_NE(wrap("K\1").Find("0"), nullptr);
  EXPECT_NE(wrap("K\1").skipped(), wrap("K\2").skipped());
}

TEST(TorchContentsTest, TellsDifferentValuesApart) {
  const std::string text = "X\0\1\0\0"s + std::string(255, 'a');
  const std::string list = "](" + Repeat("K\1", 1000);
  const std::string values[] = {"N",
                                "K\1",
                                "K\2",
                                "\x88",
                                "G\x3f\xf0\0\0\0\0\0\0"s,
                                "G\x3f\xf0\0\0\0\0\0\1"s,
                                "\x8a\t123456789",
                                "\x8a\t223456789",
                                "\x8c\1a",
                                "C\1a",
                                text + "a",
                                text + "b",
                                "]",
                                ")",
                                "}",
                                "\x8f",
                                list + "K\1e",
                                list + "K\2e",
                                "K\1K\2\x86",
                                "K\2K\1\x86",
                                "}K\1K\2s",
                                "}K\2K\1s",
                                "ca\nbc\n",
                                "cab\nc\n",
                                "ca\nb\n)R",
                                "ca\nb\n)RK\1b",
                                "ca\nb\n)RK\2b",
                                "ca\nb\n)}\x8c\1kK\1s\x92",
                                "ca\nb\n)}\x8c\1kK\2s\x92",
                                "]q\1]h\1aa",
                                "]]q\1h\1aa"};
  for (const std::string& a : values) {
    EXPECT_THAT(Fingerprint(a), Not(IsEmpty()));
    for (const std::string& b : values) {
      EXPECT_EQ(Fingerprint(a) == Fingerprint(b), a == b) << a << " " << b;
    }
  }
}

TEST(TorchContentsTest, KnowsEqualValuesHoweverTheyAreSpelled) {
  const std::string cases[][2] = {
      {"K\1", "I1\n"},
      {"ca\nb\n)\x81", "(\x8c\6moduleca\nb\nNNtQ)\x81"},
      {"C\1\xe9", "c_codecs\nencode\n\x8c\2\xc3\xa9\x8c\6latin1\x86R"},
      {"\x8f(K\1K\2\x90", "c__builtin__\nset\n](K\2K\1e\x85R"},
      {"}K\1NsK\2Ns", "}K\2NsK\1Ns"},
      {"]]\x86", "]q\1h\1\x86"}};
  for (const auto& [a, b] : cases)
    EXPECT_EQ(Fingerprint(a), Fingerprint(b)) << a;
}

TEST(TorchContentsTest, GivesUpOnAValueThatUnfoldsWithoutEnd) {
  EXPECT_THAT(Fingerprint("N" + Repeat("q\1h\1\x86", 60)), IsEmpty());
}

TEST(TorchContentsTest, MarksStoragesThatNoEntryReaches) {
  const auto lost = [](const char* name) {
    return ElementsAre(
        FieldsAre(name, "storage of 4 bytes that no tensor uses", _, true));
  };
  EXPECT_THAT(OpenPickle("}\x8c\1s" + StoragePickle() + "s")->skipped(),
              lost("s"));
  EXPECT_THAT(OpenPickle("}" + TensorPickle() + "0")->skipped(),
              lost("data/k"));
  EXPECT_THAT(OpenPickle(StoragePickle() + TensorPickle() + "\x86")->skipped(),
              ElementsAre(FieldsAre("0", "storage of 4 bytes", _, false)));
}

TEST(TorchContentsTest, NamesATensorThatIsOnlyAKeyOrAnArgument) {
  const auto names = [](const std::string& pickle) {
    const TensorFile file = OpenPickle(pickle).value();
    std::vector<std::string> found;
    for (const Entry& entry : file.entries()) found.push_back(entry.name);
    return found;
  };
  const std::string tensor = TensorPickle() + "q\1";
  EXPECT_THAT(names("}" + tensor + "Ns"), ElementsAre("#0.key"));
  EXPECT_THAT(names("}" + tensor + "h\1s"), ElementsAre("#0"));
  const std::string call = "ca\nb\n" + tensor + "\x85R}\x8c\1w";
  EXPECT_THAT(names(call + "h\1sb"), ElementsAre("w"));
  EXPECT_THAT(names(call + TensorPickle(1) + "sb"), ElementsAre("w", "0"));
  EXPECT_THAT(names("ca\nb\n)}\x8c\1k" + tensor + "s\x92"), ElementsAre("1.k"));
}

TEST(TorchContentsTest, SaysWhetherTheWriterWouldBringTheStructureBack) {
  const std::pair<const char*, bool> cases[] = {
      {"dtypes.pt", false}, {"sparse.pt", false}, {"checkpoint.ckpt", true},
      {"module.pt", true},  {"bare.pt", true},    {"script.ot", true},
      {"keys.pt", true},    {"arrays2.pt", true}, {"tar.pth", false}};
  for (const auto& [name, is_flattened] : cases) {
    EXPECT_EQ(OpenTensorFile(FixturePath(name))->contents().is_flattened,
              is_flattened)
        << name;
  }
  const auto state_dict =
      OpenPickle("ccollections\nOrderedDict\n)R\x8c\1w" + TensorPickle() +
                 "s}\x8c\11_metadata}K\1K\1ssb");
  EXPECT_FALSE(state_dict->contents().is_flattened);
  EXPECT_THAT(state_dict->skipped(), IsEmpty());
  EXPECT_TRUE(
      OpenPickle("}K\1" + TensorPickle() + "s")->contents().is_flattened);
}

TEST(TorchContentsTest, TellsScriptsApartByTheirCodeAlone) {
  const auto with = [](std::string_view suffix, std::string_view added) {
    Members members;
    const auto listed = internal::ListZip(
        Input::FromString(FixtureBytes("script.ot")), 1 << 20);
    for (const internal::ZipMember& member : *listed) {
      std::string bytes(internal::ZipContent(member)->bytes());
      if (member.name.ends_with(suffix)) bytes += added;
      members.emplace_back(member.name, bytes);
    }
    return OpenBytes(Zip(members))->contents().program_fingerprint;
  };
  EXPECT_THAT(with("", ""), Not(IsEmpty()));
  EXPECT_NE(with(".py", "pass"), with("", ""));
  EXPECT_EQ(with(".debug_pkl", "x"), with("", ""));
  EXPECT_EQ(with("data/0", "more"), with("", ""));
}

}  // namespace
}  // namespace strida::test
