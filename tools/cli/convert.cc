#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/edits.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/losses.h"
#include "strida/tools/cli/progress.h"
#include "strida/tools/cli/quantization.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/cli/write_flags.h"

namespace strida::cli {
namespace {

using internal::Invalid;

constexpr std::string_view kExamples = R"(
A GLOB matches whole input names: * is any text, ? is one byte.

Examples:
  strida convert model.pt model.safetensors --dtype bf16
  strida convert model.safetensors w.npy --only fc.weight
  strida convert model.pt model.mpk --rename model.= --transpose '*.fc.weight'
  strida convert model.gguf small.gguf --quantize q4_0
  strida convert x.npy x.bin --to tensor-repr:bincode1
  strida convert weights.safetensors out.onnx --into model.onnx)";

void NoteLosses(const FileContents& contents, const Format& format,
                std::vector<std::string>& notes) {
  if (const auto lost = ListUnheld(contents, format.holds); !lost.empty()) {
    notes.push_back(absl::StrCat("the ", format.name,
                                 " format has no place for ",
                                 absl::StrJoin(lost, " or ")));
  }
  for (const Entry& entry : contents.entries) {
    const std::string layout = LostLayout(entry, format);
    if (layout.empty()) continue;
    notes.push_back(
        absl::StrCat("wrote ", Quoted(entry.name), " as COO, not ", layout));
  }
}

// What `file` has that `written`, its edited tensors, would not keep in
// `format`, or as the weights of another model.
std::vector<std::string> ListLosses(const TensorFile& file,
                                    const FileContents& written,
                                    const Format& format, bool as_weights) {
  std::vector<std::string> lost = ListUnwritable(file);
  const auto dropped = std::ssize(file.entries()) - std::ssize(written.entries);
  if (dropped > 0) {
    lost.push_back(Counted(dropped, "tensor") + " that --only leaves out");
  }
  for (const std::string& unheld : ListUnheld(
           written, as_weights ? Format::Capabilities() : format.holds)) {
    lost.push_back(unheld);
  }
  const auto relaid = std::ranges::find_if(
      written.entries,
      [&](const Entry& e) { return !LostLayout(e, format).empty(); });
  if (relaid != written.entries.end()) {
    lost.push_back(absl::StrCat("the ", LostLayout(*relaid, format),
                                " layout of ", Quoted(relaid->name)));
  }
  // A TensorProto is alone in its file, but has a name.
  if (!format.holds.named_tensors && &format != &onnx::TensorFormat() &&
      file.entries().size() == 1 && !file.entries()[0].name.empty()) {
    lost.push_back("the name " + Quoted(file.entries()[0].name));
  }
  return lost;
}

// The library refuses these too, but cannot name the option that would help.
absl::Status CheckFits(const FileContents& contents, const Format& format) {
  if (!format.holds.named_tensors && contents.entries.size() > 1) {
    return Invalid("the ", format.name, " format holds one tensor, not ",
                   contents.entries.size(), ": choose one with --only");
  }
  for (const Entry& entry : contents.entries) {
    if (entry.kind == EntryKind::kSparse && !format.holds.sparse) {
      return Invalid("tensor ", Quoted(entry.name), " is sparse, which the ",
                     format.name, " format cannot hold: pass --densify");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckHoldsBlocks(const FileContents& contents,
                              const Format& format) {
  const auto found =
      std::ranges::find(contents.entries, EntryKind::kQuantized, &Entry::kind);
  if (format.holds.blocks || found == contents.entries.end())
    return absl::OkStatus();
  return Invalid(
      "tensor ", Quoted(found->name), " is ", found->block_type, ", which the ",
      format.name,
      " format cannot hold: pass --dtype, such as f32, which is exact");
}

// Whether the file is a TensorProto of a type that cannot be loaded, and holds
// its own data, so that copying it is the way to rewrite it.
bool IsOpaqueTensorProto(const InputFile& file) {
  onnx::TensorProto proto;
  return &file.tensors.format() == &onnx::TensorFormat() &&
         file.tensors.entries().size() == 1 &&
         file.tensors.entries()[0].kind == EntryKind::kOpaque &&
         onnx::Parse(file.input.bytes(), proto).ok() &&
         proto.data_location() != onnx::TensorProto::EXTERNAL;
}

class Convert : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "convert",
        "Write a file's tensors in another format, one at a time",
        {{"IN", &in_, "", "The file to read", true},
         {"OUT", &out_, "", "The file to write or replace; it may be IN", true},
         {"--to", &write_.format, "F",
          "The output's format, if its extension does not tell"},
         {"--only", &edits_.only, "GLOB",
          "Keep only these tensors; repeatable"},
         {"--rename", &edits_.rename, "OLD=NEW",
          "Replace a name, or its parts between dots or slashes; repeatable"},
         {"--transpose", &edits_.transpose, "GLOB",
          "Transpose these matrices; repeatable"},
         {"--dtype", &dtype_, "T",
          "Cast to T. If T is a float type and there are float tensors, only "
          "those are cast. Quantized tensors are decoded"},
         {"--quantize", &quantize_, "Q",
          "Write a .gguf's matrices as q8_0, q5_0, q5_1, q4_0 or q4_1"},
         {"--densify", &edits_.densify, "", "Make sparse tensors dense"},
         {"--into", &into_, "MODEL",
          "Write this ONNX model, with IN's tensors as its weights"},
         {"--external-data", &external_data_, "",
          "Put an ONNX model's large weights in OUT.data"},
         {"--compress", &write_.compress, "", "Deflate an .npz"},
         {"--shard-mb", &shard_mb_, "N",
          "The size of the shards under a .safetensors.index.json (5000)"}},
        absl::StrCat(DescribeFormats(), kExamples)};
    flags_.AddTo(usage);
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_RETURN_IF_ERROR(ParseOptions());
    STRIDA_ASSIGN_OR_RETURN(const InputFile file, read_.Open(in_));
    const absl::StatusOr<const Format*> format = FormatForWriting(out_, write_);
    if (!format.ok()) return internal::Annotate(out_, format.status());
    STRIDA_RETURN_IF_ERROR(CheckOptionsSuit(**format));
    STRIDA_RETURN_IF_ERROR(CheckNoTensorIsMissed(file));
    edits_.must_fit = !flags_.force && Replaces(out_, in_);
    edits_.is_for_gguf = *format == &GgufFormat();
    if (edits_.quantize && Replaces(out_, in_)) {
      STRIDA_RETURN_IF_ERROR(CheckOut({"the precision that --quantize drops"},
                                      /*with_graph=*/false));
    }
    // A small cache keeps the memory in use near that of the largest tensor.
    STRIDA_ASSIGN_OR_RETURN(const Device cpu,
                            OpenCpuDevice({.buffer_cache_bytes = 64 << 20}));
    STRIDA_ASSIGN_OR_RETURN(EditedFile edited, ApplyEdits(file, edits_, cpu));
    STRIDA_RETURN_IF_ERROR(CheckHoldsBlocks(edited.contents, **format));
    // What a format cannot be given describes its encoding, and is no loss.
    if (!file.tensors.format().holds.metadata && !(*format)->holds.metadata) {
      edited.contents.metadata.clear();
    }
    STRIDA_RETURN_IF_ERROR(Write(file, **format, edited));
    file.NoteSkipped();
    for (const std::string& note : edited.notes) PrintNote(note);
    for (const std::string& note : *edited.data_notes) PrintNote(note);
    flags_.NoteOldFiles();
    return kSuccess;
  }

 private:
  absl::Status ParseOptions() {
    write_.formats = AllFormats();
    write_.burn_version = read_.burn_version;
    write_.old_files = flags_.old_files();
    STRIDA_ASSIGN_OR_RETURN(write_.element,
                            ParseDTypeOption("--element", read_.element));
    STRIDA_ASSIGN_OR_RETURN(edits_.dtype, ParseDTypeOption("--dtype", dtype_));
    // With --dtype, --element speaks of the input alone.
    if (edits_.dtype) write_.element.reset();
    if (!quantize_.empty()) {
      STRIDA_ASSIGN_OR_RETURN(edits_.quantize, ParseQuantization(quantize_));
    }
    if (shard_mb_.empty()) return absl::OkStatus();
    int32_t megabytes = 0;
    if (!absl::SimpleAtoi(shard_mb_, &megabytes) || megabytes < 1) {
      return Invalid("--shard-mb: ", Quoted(shard_mb_),
                     " is not a positive whole number");
    }
    write_.max_shard_bytes = int64_t{megabytes} * 1'000'000;
    return absl::OkStatus();
  }

  absl::Status CheckOptionsSuit(const Format& format) const {
    if (write_.compress && format.name != "npz") {
      return Invalid("--compress needs an .npz to write, not ", format.name);
    }
    if (edits_.quantize && &format != &GgufFormat()) {
      return Invalid("--quantize needs a .gguf to write, not ", format.name);
    }
    if (!shard_mb_.empty() && format.name != "safetensors-index") {
      return Invalid(
          "--shard-mb needs a .safetensors.index.json to write, not ",
          format.name);
    }
    return absl::OkStatus();
  }

  absl::Status CheckNoTensorIsMissed(const InputFile& file) const {
    const auto is_name = [](const std::string& glob) {
      return glob.find_first_of("*?") == std::string::npos;
    };
    const bool names_all =
        !edits_.only.empty() && std::ranges::all_of(edits_.only, is_name);
    const absl::Status status = CheckListsAllTensors(file.tensors);
    if (status.ok() || names_all || flags_.force) return absl::OkStatus();
    return Invalid(status.message(), "; pass --force to convert the rest");
  }

  absl::Status Write(const InputFile& file, const Format& format,
                     EditedFile& edited) const {
    STRIDA_RETURN_IF_ERROR(flags_.CheckSparesHubCache(out_));
    STRIDA_RETURN_IF_ERROR(flags_.CheckSparesSiblings(out_, file.tensors));
    const bool is_model = &format == &onnx::ModelFormat();
    if (is_model && !into_.empty()) return WriteInto(file, edited);
    if (is_model && file.model && edits_.empty()) {
      STRIDA_RETURN_IF_ERROR(CheckOut({}, file.tensors.contents().has_program));
      return SaveModel(*file.model, {});
    }
    if (!into_.empty() || external_data_) {
      return Invalid(into_.empty() ? "--external-data" : "--into",
                     " needs an ONNX model to write, with its graph");
    }
    STRIDA_RETURN_IF_ERROR(CheckFits(edited.contents, format));
    const bool has_program = file.tensors.contents().has_program;
    const std::string_view advice =
        has_program && file.model && is_model ? "; --into keeps the graph" : "";
    STRIDA_RETURN_IF_ERROR(CheckOut(
        ListLosses(file.tensors, edited.contents, format, /*as_weights=*/false),
        /*with_graph=*/false, advice));
    if (has_program && (is_model || !file.model)) {
      edited.notes.push_back(absl::StrCat("wrote the tensors without ",
                                          ProgramOf(file.tensors), advice));
    }
    if (&format == &onnx::TensorFormat() && edits_.empty() &&
        IsOpaqueTensorProto(file)) {
      STRIDA_ASSIGN_OR_RETURN(Output output, Output::ToFile(out_));
      STRIDA_RETURN_IF_ERROR(output.Write(file.input.bytes()));
      return output.Commit();
    }
    NoteLosses(edited.contents, format, edited.notes);
    return WriteTensors(edited);
  }

  absl::Status WriteInto(const InputFile& file, EditedFile& edited) const {
    STRIDA_ASSIGN_OR_RETURN(const InputFile target, ReadFlags().Open(into_));
    if (!target.model) return Invalid(into_, ": --into needs an ONNX model");
    STRIDA_RETURN_IF_ERROR(flags_.CheckSparesSiblings(out_, target.tensors));
    if (!Replaces(out_, into_)) {
      STRIDA_RETURN_IF_ERROR(
          CheckOut(ListLosses(file.tensors, edited.contents,
                              onnx::ModelFormat(), /*as_weights=*/true),
                   target.tensors.contents().has_program));
    }
    const size_t all = target.tensors.entries().size();
    if (const size_t given = edited.contents.entries.size(); given < all) {
      edited.notes.push_back(
          absl::StrCat("replaced ", given, " of ", Counted(all, "weight")));
    }
    return SaveModel(*target.model, edited);
  }

  // `lost` is what IN has and OUT will not.
  absl::Status CheckOut(const std::vector<std::string>& lost, bool with_graph,
                        std::string_view advice = "") const {
    if (!Replaces(out_, in_)) {
      return flags_.CheckReplacesItsLike(out_, with_graph,
                                         write_.format.empty());
    }
    if (lost.empty()) return absl::OkStatus();
    return flags_.Refuse(out_, absl::StrCat(InPlaceLoss(lost), advice));
  }

  absl::Status WriteTensors(const EditedFile& edited) const {
    const std::vector<Entry>& entries = edited.contents.entries;
    Progress progress(entries);
    TensorSource source = edited.source;
    source.dense = [&](size_t i) {
      progress.Step(entries[i].name, entries[i].num_bytes());
      return edited.source.dense(i);
    };
    source.blocks = [&](size_t i) {
      progress.Step(entries[i].name, entries[i].num_bytes());
      return edited.source.blocks(i);
    };
    return WriteTensorFile(out_, edited.contents, source, write_);
  }

  absl::Status SaveModel(const onnx::Model& model,
                         const EditedFile& weights) const {
    Progress progress(model.weights().entries());
    return model.SaveWith(
        out_, weights.contents, weights.source,
        {.placement = external_data_ ? onnx::Placement::kExternal
                                     : onnx::Placement::kKeep,
         .on_fetch = [&](std::string_view name,
                         int64_t bytes) { progress.Step(name, bytes); },
         .old_files = write_.old_files});
  }

  std::string in_;
  std::string out_;
  std::string into_;
  std::string dtype_;
  std::string quantize_;
  std::string shard_mb_;
  bool external_data_ = false;
  ReadFlags read_;
  WriteFlags flags_;
  WriteOptions write_;
  Edits edits_;
};

}  // namespace

std::unique_ptr<Command> ConvertCommand() {
  return std::make_unique<Convert>();
}

}  // namespace strida::cli
