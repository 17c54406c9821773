#include "strida/tools/checks/numpy/wire.h"

#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <ios>
#include <istream>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/bind.h"
#include "strida/tools/checks/numpy/functions.h"
#include "strida/tools/checks/numpy/value.h"

namespace strida::numpy_check {
namespace {

using enum Value::Kind;
using internal::Invalid;

class Reader {
 public:
  Reader(std::istream& in, const Device& device) : in_(in), device_(device) {}

  absl::StatusOr<Value> Read() {
    const std::string tag = Next<std::string>();
    if (tag == "none") return Value{};
    if (tag == "bool") return ToValue(Next<bool>());
    if (tag == "int") return ToValue(Next<int64_t>());
    if (tag == "uint") return ToValue(Next<uint64_t>());
    if (tag == "float") return ToValue(NextDouble());
    if (tag == "complex") {
      return ToValue(std::complex<double>{NextDouble(), NextDouble()});
    }
    if (tag == "text") return Value{.kind = kText, .text = NextBytes()};
    if (tag == "list") return ReadList();
    if (tag == "array" || tag == "call") {
      STRIDA_ASSIGN_OR_RETURN(Value value,
                              tag == "call" ? ReadCall() : ReadArray());
      return finished_.emplace_back(std::move(value));
    }
    if (tag == "again") {
      const auto index = Next<size_t>();
      if (index < finished_.size()) return finished_[index];
    }
    return Invalid("unexpected \"", absl::CEscape(tag), "\"");
  }

 private:
  template <typename T>
  T Next() {
    T token{};
    in_ >> token;
    return token;
  }

  double NextDouble() { return std::bit_cast<double>(Next<uint64_t>()); }

  std::string NextBytes() {
    std::string bytes;
    const std::string token = Next<std::string>();
    if (token.empty() || !absl::HexStringToBytes(token.substr(1), &bytes)) {
      in_.setstate(std::ios::failbit);
    }
    return bytes;
  }

  absl::StatusOr<Value> ReadList() {
    Value list{.kind = kList};
    for (auto count = Next<size_t>(); count > 0; --count) {
      STRIDA_ASSIGN_OR_RETURN(Value item, Read());
      list.items.push_back(std::move(item));
    }
    return list;
  }

  absl::StatusOr<Value> ReadArray() {
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ParseDType(Next<std::string>()));
    STRIDA_ASSIGN_OR_RETURN(const Value shape, Read());
    STRIDA_ASSIGN_OR_RETURN(const Value strides, Read());
    const Layout layout{Convert(shape, As<Shape>()),
                        Convert(strides, As<Integers>()).values(),
                        Next<int64_t>()};
    const std::string bytes = NextBytes();
    STRIDA_ASSIGN_OR_RETURN(const auto buffer,
                            device_.Allocate(std::ssize(bytes)));
    STRIDA_ASSIGN_OR_RETURN(
        const TensorMut<> whole,
        WrapBuffer(buffer, Layout::Contiguous(bytes.size()), DType::kU8));
    STRIDA_RETURN_IF_ERROR(whole.WriteBytes(
        {reinterpret_cast<const std::byte*>(bytes.data()), bytes.size()}));
    STRIDA_ASSIGN_OR_RETURN(const TensorMut<> tensor,
                            WrapBuffer(buffer, layout, dtype));
    return ToValue(Expr(tensor));
  }

  absl::StatusOr<Value> ReadCall() {
    const std::string name = Next<std::string>();
    const Function* function = FindFunction(name);
    if (function == nullptr) return Invalid("no function is named ", name);
    STRIDA_ASSIGN_OR_RETURN(const Value arguments, ReadList());
    return (*function)(arguments.items, device_);
  }

  std::istream& in_;
  const Device& device_;
  std::vector<Value> finished_;  // The arrays and calls so far.
};

std::string Hex(std::string_view bytes) {
  return "x" + absl::BytesToHexString(bytes);
}

absl::Status Append(const Value& value, std::string& out) {
  switch (value.kind) {
    case kNone:
      out += "none ";
      break;
    case kScalar:
      if (value.scalar.kind() == DTypeKind::kFloat) {
        absl::StrAppend(&out, "float ", value.scalar.BitsAs(DType::kF64), " ");
      } else if (value.scalar.kind() == DTypeKind::kBool) {
        absl::StrAppend(&out, "bool ", value.scalar.real(), " ");
      } else {
        absl::StrAppend(&out, "int ", value.scalar, " ");
      }
      break;
    case kText:
      absl::StrAppend(&out, "text ", Hex(value.text), " ");
      break;
    case kList:
      absl::StrAppend(&out, "list ", value.items.size(), " ");
      for (const Value& item : value.items) {
        STRIDA_RETURN_IF_ERROR(Append(item, out));
      }
      break;
    case kArray: {
      STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, Eval(value.array));
      absl::StrAppend(&out, "array ", tensor.dtype(), " ");
      STRIDA_RETURN_IF_ERROR(Append(ToValue(tensor.shape()), out));
      STRIDA_RETURN_IF_ERROR(tensor.device().Wait());
      return WithBytes(tensor, [&](absl::Span<const std::byte> bytes) {
        absl::StrAppend(
            &out,
            Hex({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
            " ");
        return absl::OkStatus();
      });
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Value> ReadRequest(std::istream& in, const Device& device) {
  absl::StatusOr<Value> value = Reader(in, device).Read();
  if (value.ok() && in.fail())
    return Invalid("a token is missing or malformed");
  return value;
}

std::string EncodeReply(const Value& value) {
  std::string reply;
  const absl::Status status = Append(value, reply);
  if (status.ok()) return reply;
  return absl::StrCat("error ", absl::StatusCodeToString(status.code()), " ",
                      Hex(status.message()));
}

}  // namespace strida::numpy_check
