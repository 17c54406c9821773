#include "strida/tensor/distributed/world.h"

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/tensor.h"

namespace strida::distributed {
namespace {

using internal::Invalid;
using Bytes = absl::Span<std::byte>;

// MPI counts in ints.
constexpr size_t kMaxMessage = size_t{1} << 30;

absl::Status Check(int code) {
  if (code == MPI_SUCCESS) return absl::OkStatus();
  char text[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(code, text, &length);
  return absl::UnavailableError(absl::StrCat("MPI: ", text));
}

// Calls `send` on the parts of `bytes` that fit in a message.
absl::Status InMessages(Bytes bytes,
                        absl::FunctionRef<int(std::byte*, int)> send) {
  for (size_t at = 0; at < bytes.size(); at += kMaxMessage) {
    STRIDA_RETURN_IF_ERROR(Check(
        send(bytes.data() + at,
             static_cast<int>(std::min(kMaxMessage, bytes.size() - at)))));
  }
  return absl::OkStatus();
}

// What MPI adds the parts of a dtype as.
std::optional<MPI_Datatype> Summand(DType dtype) {
  using enum DType;
  const std::pair<DType, MPI_Datatype> types[] = {
      {kI8, MPI_INT8_T},    {kI16, MPI_INT16_T},  {kI32, MPI_INT32_T},
      {kI64, MPI_INT64_T},  {kU8, MPI_UINT8_T},   {kU16, MPI_UINT16_T},
      {kU32, MPI_UINT32_T}, {kU64, MPI_UINT64_T}, {kF32, MPI_FLOAT},
      {kC64, MPI_FLOAT},    {kF64, MPI_DOUBLE},   {kC128, MPI_DOUBLE}};
  for (const auto& [own, type] : types) {
    if (own == dtype) return type;
  }
  return std::nullopt;
}

template <typename T>
void Divide(Bytes bytes, int divisor) {
  for (T& x : absl::Span(reinterpret_cast<T*>(bytes.data()),
                         bytes.size() / sizeof(T))) {
    x /= static_cast<T>(divisor);
  }
}

template <typename Tensors>
std::string Describe(std::string_view call, const Tensors& tensors) {
  std::string text(call);
  for (const auto& tensor : tensors) {
    absl::StrAppend(&text, " ",
                    internal::TypeString(tensor.dtype(), tensor.shape()));
  }
  return text;
}

// Tensors whose elements lie end to end in host memory, as one dtype.
struct Packet {
  absl::Status Allocate(size_t size) {
    memory.reset(new (std::nothrow) std::byte[size]);
    if (memory == nullptr) {
      return absl::ResourceExhaustedError(
          absl::StrCat("cannot allocate ", size, " bytes"));
    }
    bytes = {memory.get(), size};
    return absl::OkStatus();
  }

  absl::Status Read(DType dtype) {
    size_t size = 0;
    for (const TensorMut<>& tensor : tensors)
      size += tensor.num_elements() * SizeOf(dtype);
    STRIDA_RETURN_IF_ERROR(Allocate(size));
    return ForEach(dtype,
                   [&](const TensorMut<>& tensor, Bytes own) -> absl::Status {
                     if (tensor.dtype() == dtype) return tensor.ReadBytes(own);
                     STRIDA_ASSIGN_OR_RETURN(const Tensor<> wide,
                                             Eval(AsType(tensor, dtype)));
                     return wide.ReadBytes(own);
                   });
  }

  absl::Status Write(DType dtype) const {
    return ForEach(dtype, [&](const TensorMut<>& tensor, Bytes own) {
      if (tensor.dtype() == dtype) return tensor.WriteBytes(own);
      return Assign(tensor,
                    FromBytes(own, tensor.shape(), dtype, tensor.device()));
    });
  }

  absl::Status ForEach(
      DType dtype,
      absl::FunctionRef<absl::Status(const TensorMut<>&, Bytes)> visit) const {
    Bytes rest = bytes;
    for (const TensorMut<>& tensor : tensors) {
      const size_t size = tensor.num_elements() * SizeOf(dtype);
      STRIDA_RETURN_IF_ERROR(visit(tensor, rest.first(size)));
      rest.remove_prefix(size);
    }
    return absl::OkStatus();
  }

  std::vector<TensorMut<>> tensors;
  std::unique_ptr<std::byte[]> memory;
  Bytes bytes;
};

}  // namespace

class World::State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  // Leaving is a call like any other, so that those who wait hear of it.
  ~State() {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended != 0) return;
    if (processes_ != MPI_COMM_NULL) {
      Agree(kLeaving, absl::OkStatus()).IgnoreError();
      MPI_Comm_free(&processes_);
    }
    if (ends_mpi_) MPI_Finalize();
  }

  absl::Status Join() {
    int has_started = 0, has_ended = 0;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (has_ended != 0) {
      return absl::FailedPreconditionError(
          "MPI has ended, and cannot start again");
    }
    if (has_started == 0) {
      int level = 0;
      STRIDA_RETURN_IF_ERROR(Check(
          MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level)));
      ends_mpi_ = true;
    }
    STRIDA_RETURN_IF_ERROR(Check(MPI_Comm_dup(MPI_COMM_WORLD, &processes_)));
    MPI_Comm_set_errhandler(processes_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(processes_, &rank_);
    return Check(MPI_Comm_size(processes_, &size_));
  }

  int rank() const { return rank_; }
  int size() const { return size_; }

  absl::Status Add(absl::Span<const TensorMut<>> tensors, bool averages) {
    const std::string_view name = averages ? "Average" : "Sum";
    absl::Status status;
    for (const TensorMut<>& tensor : tensors) {
      const DType dtype = internal::ComputeDType(tensor.dtype());
      if (!Summand(dtype) || (averages && IsInteger(dtype))) {
        status.Update(Invalid(name, " does not take ", dtype));
      }
    }
    return Exchange(
        name, tensors, status, /*widens=*/true, [&](DType dtype, Bytes bytes) {
          const DType part = internal::PartDType(dtype);
          absl::Status sent = InMessages(bytes, [&](std::byte* data, int size) {
            return MPI_Allreduce(MPI_IN_PLACE, data,
                                 size / static_cast<int>(SizeOf(part)),
                                 Summand(dtype).value_or(MPI_DATATYPE_NULL),
                                 MPI_SUM, processes_);
          });
          if (averages)
            (part == DType::kF32 ? Divide<float> : Divide<double>)(bytes,
                                                                   size_);
          return sent;
        });
  }

  absl::Status Broadcast(absl::Span<const TensorMut<>> tensors, int root) {
    const absl::Status status =
        root >= 0 && root < size_
            ? absl::OkStatus()
            : Invalid("there is no rank ", root, " among ", size_);
    return Exchange(absl::StrCat("Broadcast from ", root), tensors, status,
                    /*widens=*/false,
                    [&](DType, Bytes bytes) { return Send(bytes, root); });
  }

  absl::StatusOr<Tensor<>> Gather(const TensorView<>& tensor) {
    Packet all;
    const size_t size = tensor.num_bytes();
    absl::Status status = all.Allocate(size * size_);
    if (status.ok())
      status = tensor.ReadBytes(all.bytes.subspan(size * rank_, size));
    STRIDA_RETURN_IF_ERROR(
        Agree(Describe("Gather", absl::Span(&tensor, 1)), status));
    for (int root = 0; root < size_; ++root) {
      STRIDA_RETURN_IF_ERROR(Send(all.bytes.subspan(size * root, size), root));
    }
    Dims dims = tensor.shape().dims();
    dims.insert(dims.begin(), size_);
    return FromBytes(all.bytes, dims, tensor.dtype(), tensor.device());
  }

 private:
  static constexpr std::string_view kLeaving = "has left";

  // What a process is about to do.
  struct Intent {
    uint32_t checksum;  // Of the whole text.
    bool has_failed;
    char text[123];
  };

  // OK if every process is ready for the same `call`.
  absl::Status Agree(std::string_view call, const absl::Status& readiness) {
    STRIDA_RETURN_IF_ERROR(broken_);
    Intent own = {static_cast<uint32_t>(absl::ComputeCrc32c(call)),
                  !readiness.ok()};
    (readiness.ok() ? call : readiness.message())
        .copy(own.text, sizeof(own.text) - 1);
    std::vector<Intent> all(size_);
    STRIDA_RETURN_IF_ERROR(
        Check(MPI_Allgather(&own, sizeof(own), MPI_BYTE, all.data(),
                            sizeof(own), MPI_BYTE, processes_)));
    absl::Status status = readiness;
    for (int rank = 0; rank < size_; ++rank) {
      const auto& [checksum, has_failed, text] = all[rank];
      if (text == kLeaving) {
        return broken_ =
                   absl::AbortedError(absl::StrCat("rank ", rank, " ", text));
      }
      if (has_failed) {
        status.Update(
            absl::AbortedError(absl::StrCat("rank ", rank, " failed: ", text)));
      } else if (checksum != own.checksum) {
        status.Update(Invalid("rank ", rank, " calls ", text, ", and rank ",
                              rank_, " ", own.text));
      }
    }
    return status;
  }

  absl::Status Send(Bytes bytes, int root) {
    return InMessages(bytes, [&](std::byte* data, int size) {
      return MPI_Bcast(data, size, MPI_BYTE, root, processes_);
    });
  }

  // Lets `transfer` change the tensors' bytes, in one piece for each dtype.
  absl::Status Exchange(
      std::string_view name, absl::Span<const TensorMut<>> tensors,
      absl::Status readiness, bool widens,
      absl::FunctionRef<absl::Status(DType, Bytes)> transfer) {
    std::map<DType, Packet> packets;
    for (const TensorMut<>& tensor : tensors) {
      packets[widens ? internal::ComputeDType(tensor.dtype()) : tensor.dtype()]
          .tensors.push_back(tensor);
    }
    for (auto& [dtype, packet] : packets) {
      if (readiness.ok()) readiness = packet.Read(dtype);
    }
    STRIDA_RETURN_IF_ERROR(Agree(Describe(name, tensors), readiness));
    for (const auto& [dtype, packet] : packets) {
      STRIDA_RETURN_IF_ERROR(transfer(dtype, packet.bytes));
    }
    for (const auto& [dtype, packet] : packets)
      STRIDA_RETURN_IF_ERROR(packet.Write(dtype));
    return absl::OkStatus();
  }

  MPI_Comm processes_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  bool ends_mpi_ = false;
  absl::Status broken_;  // Once a process has left.
};

absl::StatusOr<World> World::Join() {
  auto state = std::make_unique<State>();
  STRIDA_RETURN_IF_ERROR(state->Join());
  return World(std::move(state));
}

World::World(std::unique_ptr<State> state) : state_(std::move(state)) {}
World::World(World&&) noexcept = default;
World::~World() = default;

int World::rank() const { return state_->rank(); }
int World::size() const { return state_->size(); }

absl::Status World::Sum(absl::Span<const TensorMut<>> tensors) {
  return state_->Add(tensors, /*averages=*/false);
}

absl::Status World::Average(absl::Span<const TensorMut<>> tensors) {
  return state_->Add(tensors, /*averages=*/true);
}

absl::Status World::Broadcast(absl::Span<const TensorMut<>> tensors, int root) {
  return state_->Broadcast(tensors, root);
}

absl::StatusOr<Tensor<>> World::Gather(const TensorView<>& tensor) {
  return state_->Gather(tensor);
}

}  // namespace strida::distributed
