#include "strida/tools/checks/fuzz/mutate_message.h"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "strida/onnx/proto/model.pb.h"

namespace strida::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int64_t kLargeIntegers[] = {
    64,        1000,      1 << 20,       INT32_MAX,     INT32_MIN,
    1LL << 32, 1LL << 62, INT64_MAX / 3, INT64_MAX - 1, INT64_MIN + 1,
    INT64_MAX, INT64_MIN};
constexpr float kFloats[] = {0,     -1,     0.5,   2,        1e-30F,
                             1e10F, -1e19F, 3e38F, INFINITY, NAN};

class Mutator {
 public:
  Mutator(uint32_t seed, absl::Span<const std::string_view> words)
      : random_(seed), words_(words) {}

  void Mutate(Message& root) {
    fields_.clear();
    strings_ = {""};
    Collect(root);
    if (fields_.empty()) return;
    auto [message, field] = Pick(fields_);
    if (OneIn(8)) {
      const google::protobuf::Descriptor& type = *message->GetDescriptor();
      field = type.field(Below(type.field_count()));
    }
    const Reflection& reflection = *message->GetReflection();
    if (!field->is_repeated()) {
      return OneIn(12) ? reflection.ClearField(message, field)
                       : Set(*message, field);
    }
    // Adds an element, removes one, or both.
    const int size = reflection.FieldSize(*message, field);
    const int action = size == 0 ? 0 : Below(5);
    if (action != 1) Set(*message, field);
    if (size == 0) return;
    reflection.SwapElements(message, field, Below(size),
                            reflection.FieldSize(*message, field) - 1);
    if (action != 0) reflection.RemoveLast(message, field);
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <typename Range>
  auto Pick(const Range& range) -> std::ranges::range_value_t<Range> {
    return range[Below(std::size(range))];
  }
  int64_t Integer() {
    if (OneIn(4)) return Pick(kLargeIntegers);
    return OneIn(4) ? Below(28) : Below(9) - 3;
  }

  void Collect(Message& message) {
    const Reflection& reflection = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      const bool many = field->is_repeated();
      const bool nests = field->message_type() != nullptr;
      const bool is_text = field->cpp_type() == FieldDescriptor::CPPTYPE_STRING;
      // Most faults are in numbers, while a new name seldom leaves a graph.
      fields_.insert(fields_.end(), nests || is_text ? 1 : 4,
                     {&message, field});
      for (int i = 0; i < (many ? reflection.FieldSize(message, field) : 1);
           ++i) {
        if (nests) {
          Collect(many ? *reflection.MutableRepeatedMessage(&message, field, i)
                       : *reflection.MutableMessage(&message, field));
        } else if (is_text) {
          strings_.push_back(
              many ? reflection.GetRepeatedString(message, field, i)
                   : reflection.GetString(message, field));
        }
      }
    }
  }

  // Sets the field, or adds to it.
  void Set(Message& message, const FieldDescriptor* field) {
    const Reflection& reflection = *message.GetReflection();
    const auto put = [&]<typename T>(void (Reflection::*set)(
                                         Message*, const FieldDescriptor*, T)
                                         const,
                                     decltype(set) add, const auto& value) {
      (reflection.*(field->is_repeated() ? add : set))(&message, field,
                                                       static_cast<T>(value));
    };
    using R = Reflection;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT32:
        return put(&R::SetInt32, &R::AddInt32, Integer());
      case FieldDescriptor::CPPTYPE_INT64:
        return put(&R::SetInt64, &R::AddInt64, Integer());
      case FieldDescriptor::CPPTYPE_UINT64:
        return put(&R::SetUInt64, &R::AddUInt64, Integer());
      case FieldDescriptor::CPPTYPE_ENUM:
        return put(&R::SetEnumValue, &R::AddEnumValue, Below(15));
      case FieldDescriptor::CPPTYPE_FLOAT:
        return put(&R::SetFloat, &R::AddFloat, Pick(kFloats));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return put(&R::SetDouble, &R::AddDouble, Pick(kFloats));
      case FieldDescriptor::CPPTYPE_STRING: {
        const std::string text = words_.empty() || OneIn(2)
                                     ? Pick(strings_)
                                     : std::string(Pick(words_));
        return field->is_repeated()
                   ? reflection.AddString(&message, field, text)
                   : reflection.SetString(&message, field, text);
      }
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return AddMessage(message, field);
      default:
        return;
    }
  }

  // An empty message, or a copy of one that the field has.
  void AddMessage(Message& message, const FieldDescriptor* field) {
    const Reflection& reflection = *message.GetReflection();
    if (!field->is_repeated()) {
      reflection.MutableMessage(&message, field);
      return;
    }
    const int size = reflection.FieldSize(message, field);
    Message& added = *reflection.AddMessage(&message, field);
    if (size == 0) return;
    added.CopyFrom(reflection.GetRepeatedMessage(message, field, Below(size)));
  }

  std::minstd_rand random_;
  const absl::Span<const std::string_view> words_;
  std::vector<std::pair<Message*, const FieldDescriptor*>> fields_;
  std::vector<std::string> strings_;
};

}  // namespace

std::string MutateModel(std::string_view model, uint32_t seed,
                        absl::Span<const std::string_view> words) {
  onnx::ModelProto proto;
  if (!proto.ParseFromString(model)) return "";
  Mutator mutator(seed, words);
  for (uint32_t i = 0; i <= seed % 2; ++i) mutator.Mutate(proto);
  return proto.SerializeAsString();
}

}  // namespace strida::fuzz
