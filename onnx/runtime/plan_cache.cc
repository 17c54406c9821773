#include "strida/onnx/runtime/plan_cache.h"

#include <iterator>
#include <memory>
#include <string_view>
#include <utility>

#include "strida/tensor/core/os/fork.h"

namespace strida::onnx::internal {

std::shared_ptr<const PartPlan> PlanCache::Find(Client& client,
                                                std::string_view key) {
  std::shared_ptr<const PartPlan> replaced;
  const os::ForkSafeLock lock(mutex_);
  if (client.latest_ == nullptr || client.latest_->key == key) {
    return client.latest_;
  }
  const auto found = index_.find({client.id_, key});
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  replaced = std::exchange(client.latest_, entries_.front().second);
  return client.latest_;
}

std::shared_ptr<const PartPlan> PlanCache::Insert(Client& client,
                                                  PartPlan plan) {
  plan.bytes += PartPlan::kBytesPerResult + std::ssize(plan.key);
  auto added = std::make_shared<const PartPlan>(std::move(plan));
  std::shared_ptr<const PartPlan> replaced;
  Entries dropped;
  const os::ForkSafeLock lock(mutex_);
  if (client.id_ == 0) client.id_ = ++last_id_;
  replaced = std::exchange(client.latest_, added);
  if (const auto old = index_.find({client.id_, added->key});
      old != index_.end()) {
    Drop(old->second, dropped);
  }
  entries_.emplace_front(client.id_, added);
  index_[{client.id_, added->key}] = entries_.begin();
  room_ -= added->bytes;
  while (room_ < 0) Drop(std::prev(entries_.end()), dropped);
  return added;
}

void PlanCache::Drop(Entries::iterator entry, Entries& dropped) {
  index_.erase({entry->first, entry->second->key});
  room_ += entry->second->bytes;
  dropped.splice(dropped.end(), entries_, entry);
}

}  // namespace strida::onnx::internal
