#ifndef STRIDA_ONNX_RUNTIME_TEST_MODELS_H_
#define STRIDA_ONNX_RUNTIME_TEST_MODELS_H_

// Small models for tests.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {

// A node in Protobuf's text format, with its names in lists such as "'a','b'".
inline std::string Op(std::string_view type, std::string_view inputs,
                      std::string_view outputs, std::string_view more = "") {
  return absl::StrCat("node { op_type: '", type, "' input: [", inputs,
                      "] output: [", outputs, "] ", more, "} ");
}

inline std::string Subgraph(std::string_view name, std::string_view graph) {
  return absl::StrCat("attribute { name: '", name, "' type: GRAPH g {", graph,
                      "} } ");
}

inline std::string Int(std::string_view name, int64_t value) {
  return absl::StrCat("attribute { name: '", name, "' type: INT i: ", value,
                      "} ");
}

inline std::string Float(std::string_view name, double value) {
  return absl::StrCat("attribute { name: '", name, "' type: FLOAT f: ", value,
                      "} ");
}

inline std::string Ints(std::string_view name, std::string_view list) {
  return absl::StrCat("attribute { name: '", name, "' type: INTS ints: [", list,
                      "] } ");
}

inline std::string Text(std::string_view name, std::string_view value) {
  return absl::StrCat("attribute { name: '", name, "' type: STRING s: '", value,
                      "' } ");
}

// A ModelProto in the text format, less its ir_version.
inline absl::StatusOr<Session> LoadText(std::string_view text,
                                        const Device& device = CpuDevice(),
                                        const SessionOptions& options = {}) {
  ModelProto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      absl::StrCat("ir_version: 10 ", text), &proto));
  STRIDA_ASSIGN_OR_RETURN(const Model model,
                          Model::FromProto(std::move(proto)));
  return Session::Load(model, device, options);
}

// A model with input 'x', f32[n], and output 'y'.
inline absl::StatusOr<Session> Load(std::string_view graph,
                                    std::string_view more = "",
                                    const Device& device = CpuDevice(),
                                    const SessionOptions& options = {}) {
  return LoadText(
      absl::StrCat(
          "opset_import { version: 21 } ", more,
          " graph { input { name: 'x' type { tensor_type { elem_type: 1"
          " shape { dim { dim_param: 'n' } } } } } output { name: 'y' } ",
          graph, "}"),
      device, options);
}

inline Expr RunOn(const absl::StatusOr<Session>& session, const TensorView<>& x,
                  const RunOptions& options = {}) {
  STRIDA_RETURN_IF_ERROR(session.status());
  STRIDA_ASSIGN_OR_RETURN(Values outputs, session->Run({{"x", x}}, options));
  return outputs["y"].tensor();
}

// Adds x, which the body captures, to itself for as long as `condition` gives
// true.
inline std::string Adding(std::string_view condition) {
  return "initializer { name: 'go' data_type: 9 int32_data: 1 }"
         "initializer { name: 'limit' data_type: 1 float_data: 100 }" +
         Op("Loop", "'','go','x'", "'y'",
            Subgraph(
                "body",
                absl::StrCat("input { name: 'i' } input { name: 'was' } input "
                             "{ name: 'v' }"
                             "output { name: 'more' } output { name: 'next' }",
                             Op("Add", "'v','x'", "'next'"), condition)));
}

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_RUNTIME_TEST_MODELS_H_
