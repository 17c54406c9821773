x_type element(uint row, uint i) { return load_x(batch_x(row) + i * x_stride0); }
