#include "strida/tools/cli/compare_extras.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/serde/contents.h"
#include "strida/serde/reader.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

// The metadata that libraries add to say who wrote a file.
constexpr std::string_view kWriterKeys[] = {"format", "producer", "version"};

// A value of either kind of metadata.
struct MetadataText {
  std::string text;
  const MetadataValue* typed = nullptr;
};
using MetadataTexts = std::map<std::string, MetadataText>;

MetadataTexts TextsOf(const TensorFile& file) {
  MetadataTexts texts;
  for (const auto& [key, text] : file.metadata()) texts[key] = {text};
  for (const auto& [key, value] : file.typed_metadata().items) {
    texts[key] = {value.ToText(), &value};
  }
  return texts;
}

// Types count if both have them.
Finding CompareValues(const MetadataText& a, const MetadataText& b) {
  const bool has_types = a.typed != nullptr && b.typed != nullptr;
  if (has_types ? *a.typed == *b.typed : a.text == b.text) return {};
  // Of a long value, such as a vocabulary, the part that differs is shown.
  constexpr size_t kContext = 20;
  const size_t same =
      std::ranges::mismatch(a.text, b.text).in1 - a.text.begin();
  const size_t skipped = same > 3 * kContext ? same - kContext : 0;
  const auto show = [&](const MetadataText& value) {
    return absl::StrCat(has_types ? value.typed->TypeString() + " " : "",
                        skipped > 0 ? "..." : "",
                        Quoted(std::string_view(value.text).substr(skipped)));
  };
  return {Verdict::kDifferent, absl::StrCat(show(a), " vs ", show(b))};
}

class ExtrasComparison {
 public:
  ExtrasComparison(const TensorFile& a, const TensorFile& b)
      : a_(a), b_(b), is_one_format_(&a.format() == &b.format()) {}

  std::vector<NamedFinding> Run() {
    ComparePrograms();
    if (is_one_format_ &&
        a_.contents().is_flattened != b_.contents().is_flattened) {
      Add("(nesting)", Verdict::kDifferent,
          OnlyIn(a_.contents().is_flattened ? a_ : b_));
    }
    CompareSkipped();
    const MetadataTexts a_texts = TextsOf(a_);
    const MetadataTexts b_texts = TextsOf(b_);
    CompareMetadata(a_, a_texts, b_, b_texts);
    CompareMetadata(b_, b_texts, a_, a_texts);
    return findings_;
  }

 private:
  static std::string OnlyIn(const TensorFile& file) {
    return "only in " + file.path();
  }

  void Add(const std::string& name, Verdict verdict,
           const std::string& text = "") {
    findings_.push_back({name, {verdict, text}});
  }

  void ComparePrograms() {
    const std::string name = "(graph)";
    const FileContents& a = a_.contents();
    const FileContents& b = b_.contents();
    if (!a.has_program && !b.has_program) {
      // Whole modules name their code instead of holding it.
      if (is_one_format_ && a.program_fingerprint != b.program_fingerprint) {
        Add("(objects)", Verdict::kDifferent, "in their classes or modes");
      }
      return;
    }
    if (a.has_program != b.has_program) {
      Add(name, is_one_format_ ? Verdict::kDifferent : Verdict::kIgnored,
          OnlyIn(a.has_program ? a_ : b_));
    } else if (a.program_fingerprint.empty() || b.program_fingerprint.empty()) {
      Add(name, Verdict::kUnknown, "the programs are not read");
    } else if (a.program_fingerprint != b.program_fingerprint) {
      Add(name, Verdict::kDifferent, "in more than its weights");
    } else {
      Add(name, Verdict::kEqual);
    }
  }

  // Values of one name are paired in their order.
  void CompareSkipped() {
    std::multimap<std::string_view, const SkippedValue*> others;
    for (const SkippedValue& value : b_.skipped()) {
      others.emplace(value.name, &value);
    }
    for (const SkippedValue& value : a_.skipped()) {
      const auto other = others.lower_bound(value.name);
      if (other == others.end() || other->first != value.name) {
        AddUnpaired(value, a_, b_);
        continue;
      }
      AddPair(value, *other->second);
      others.erase(other);
    }
    for (const auto& [name, value] : others) AddUnpaired(*value, b_, a_);
  }

  void AddPair(const SkippedValue& a, const SkippedValue& b) {
    const bool is_known = !a.fingerprint.empty() && !b.fingerprint.empty();
    if (is_known && a.fingerprint == b.fingerprint) {
      Add(a.name, Verdict::kEqual);
    } else if (a.description != b.description) {
      Add(a.name, Verdict::kDifferent,
          absl::StrCat(a.description, " vs ", b.description));
    } else {
      Add(a.name, is_known ? Verdict::kDifferent : Verdict::kUnknown,
          a.description);
    }
  }

  // A file that was converted cannot have the value. But one that the reader
  // does not understand may be an array, which that file should have.
  void AddUnpaired(const SkippedValue& value, const TensorFile& file,
                   const TensorFile& other) {
    Verdict verdict = Verdict::kDifferent;
    if (!is_one_format_ && other.skipped().empty()) {
      verdict =
          value.fingerprint.empty() ? Verdict::kUnknown : Verdict::kIgnored;
    }
    Add(value.name, verdict,
        absl::StrCat(value.description, ", ", OnlyIn(file)));
  }

  // The keys of `file`; those that both have, only when it is A.
  void CompareMetadata(const TensorFile& file, const MetadataTexts& texts,
                       const TensorFile& other,
                       const MetadataTexts& other_texts) {
    // What a format cannot be given describes the encoding, as in burn's
    // records.
    if (!file.format().holds.metadata) return;
    const bool has_place = other.format().holds.metadata;
    for (const auto& [key, value] : texts) {
      const std::string name = "metadata " + Quoted(key);
      const auto found = other_texts.find(key);
      if (!has_place || found == other_texts.end()) {
        const bool counts =
            has_place && std::ranges::count(kWriterKeys, key) == 0;
        Add(name, counts ? Verdict::kDifferent : Verdict::kIgnored,
            OnlyIn(file));
      } else if (&file == &a_) {
        findings_.push_back({name, CompareValues(value, found->second)});
      }
    }
  }

  const TensorFile& a_;
  const TensorFile& b_;
  const bool is_one_format_;
  std::vector<NamedFinding> findings_;
};

}  // namespace

std::vector<NamedFinding> CompareExtras(const TensorFile& a,
                                        const TensorFile& b) {
  return ExtrasComparison(a, b).Run();
}

}  // namespace strida::cli
