// Averages the numbers at i and -i of `table`. The chirp's spectrum is even, so
// they differ only by their rounding, of which this takes away a third.

void main() {
  uint i = thread_number() / 2 + 1, part = thread_number() % 2;
  if (2 * i >= count) return;
  uint own = 2 * i + part, mirror = 2 * (count - i) + part;
  table_type mean = (load_table(own) + load_table(mirror)) / 2;
  store_table(own, mean);
  store_table(mirror, mean);
}
