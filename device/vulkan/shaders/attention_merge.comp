// Joins the attention of several `splits` of the keys, with one output per
// thread. For each query and split, `partial` holds a HEADER with the largest
// score and the total of the weights relative to it, and then the weighted sum of
// each feature.

void main() {
  uint row = thread_number() / features_count;
  uint feature = thread_number() % features_count;
  if (row >= batch_count * queries_count) return;
  uint stride = HEADER + features_count;
  uint begin = row * splits * stride, end = begin + splits * stride;

  float largest = LOWEST;
  for (uint at = begin; at < end; at += stride) {
    largest = op_maximum(largest, load_partial(at));
  }
  float shift = largest == LOWEST ? 0 : largest;
  float total = 0, sum = 0;
  for (uint at = begin; at < end; at += stride) {
    float rescale = op_exp(load_partial(at) - shift);
    total += rescale * load_partial(at + 1);
    sum += rescale * load_partial(at + HEADER + feature);
  }
  store_result(batch_result(row / queries_count) +
                   queries_result(row % queries_count) +
                   features_result(feature),
               NARROW(total == 0 ? UNSEEN : sum / total));
}
