// The target for tch's and burn's structs in every encoding, both as files and
// as values. An input's first bytes choose how the rest is read.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/repr/tensor_repr.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

// What decodes can be encoded, and encoding is then a fixed point.
template <typename T, typename... Options>
Verdict CheckValue(std::string_view bytes, const serde::Encoding& encoding,
                   const Options&... options) {
  const absl::StatusOr<T> value = serde::Decode<T>(bytes, encoding, options...);
  if (!value.ok()) return Refused(value.status());
  const auto encoded = serde::Encode(*value, encoding, options...);
  if (!encoded.ok()) return Refused(encoded.status());
  STRIDA_ASSIGN_OR_RETURN(const T again,
                          serde::Decode<T>(*encoded, encoding, options...));
  if (serde::Encode(again, encoding, options...) != encoded) {
    return absl::InternalError(absl::StrCat(*value, " became ", again));
  }
  const absl::Status loaded = value->ToTensor(Cpu()).status();
  return loaded.ok() ? true : Refused(loaded);
}

struct Kind {
  std::string_view format;
  DType dtype;
  Verdict (*check_value)(std::string_view, const serde::Encoding&);
  std::string_view burn_version;
};

template <typename T>
constexpr Kind kDataSerialize = {"data-serialize", kDTypeOf<T>,
                                 CheckValue<DataSerialize<T>>};

template <int Minor>
Verdict CheckTensorData(std::string_view bytes,
                        const serde::Encoding& encoding) {
  return CheckValue<TensorData>(bytes, encoding, BurnVersion{0, Minor});
}

constexpr Kind kKinds[] = {
    {"tensor-repr", DType::kF32, CheckValue<TensorRepr>},
    {"tensor-data", DType::kI16, CheckTensorData<15>, "0.15"},
    {"tensor-data", DType::kBool, CheckTensorData<21>, "0.21"},
    kDataSerialize<bool>,
    kDataSerialize<uint8_t>,
    kDataSerialize<int64_t>,
    kDataSerialize<uint64_t>,
    kDataSerialize<Half>,
    kDataSerialize<float>,
    kDataSerialize<double>,
};

std::vector<std::string> Seeds() {
  const Tensor<double> values =
      AsArray<double>({0, 1.5, 200, 1e-7, 31, 0.1}, {2, 3}, Cpu()).value();
  std::vector<std::string> seeds;
  for (const Kind& kind : kKinds) {
    const auto k = static_cast<char>(&kind - kKinds);
    const Tensor<> tensor = Eval(AsType(values, kind.dtype)).value();
    char e = 0;
    for (const serde::Encoding* encoding : serde::kEncodings) {
      std::string bytes;
      const absl::Status status = WriteTensors(
          Output::ToString(&bytes, "x"), {{EntryFor("", tensor)}},
          {.dense = [&](size_t) { return tensor.View(); }},
          {.format = absl::StrCat(kind.format, ":", encoding->name),
           .formats = DefaultFormats(),
           .burn_version = std::string(kind.burn_version)});
      seeds.push_back(status.ok() ? std::string{k, e} + bytes : "");
      ++e;
    }
  }
  return seeds;
}

Verdict Check(std::string_view input) {
  if (input.size() < 2) return false;
  const auto pick = [&](const auto& choices, size_t i) -> auto& {
    return choices[static_cast<uint8_t>(input[i]) % std::size(choices)];
  };
  const Kind& kind = pick(kKinds, 0);
  const serde::Encoding& encoding = *pick(serde::kEncodings, 1);
  const Input bytes = InMemory(input.substr(2), "x");
  ReadOptions options = AnyFormat();
  options.format = absl::StrCat(kind.format, ":", encoding.name);
  options.element = kind.dtype;
  options.burn_version = kind.burn_version;
  STRIDA_ASSIGN_OR_RETURN(const bool as_file,
                          CheckFile(TensorFile::Open(bytes, options)));
  STRIDA_ASSIGN_OR_RETURN(const bool as_value,
                          kind.check_value(bytes.bytes(), encoding));
  if (as_file == as_value) return as_file;
  return absl::InternalError(absl::StrCat(options.format, " loads only as a ",
                                          as_file ? "file" : "value"));
}

}  // namespace

Target ReprTarget() { return {"repr", Seeds, Check}; }

}  // namespace strida::fuzz
