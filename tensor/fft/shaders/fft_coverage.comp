// Copies a vector, and reports any element that is below `least`.

void main() {
  uint i = thread_number();
  if (i >= batch_count) return;
  source_type sum = load_source(batch_source(i));
  if (sum < least) report(ivec2(0), 0);
  store_target(batch_target(i), sum);
}
