# Turns the ```cpp blocks of a Markdown page into a GoogleTest file.
#
# A block is the body of a function that returns absl::Status and has the Device
# `cpu`; its #include lines move to the top. It must run and return OK, unless
# the line before it is one of these:
#   <!-- compile only -->   it is compiled but not run
#   <!-- declarations -->   it stands at namespace scope, for later blocks too

/^```cpp$/ {
  inside = 1
  mode = previous
  name = "Line" FNR
  if (mode != "<!-- declarations -->") {
    body = body "[[maybe_unused]] absl::Status " name "([[maybe_unused]] const Device& cpu) {\n"
  }
  body = body "#line " (FNR + 1) " \"" FILENAME "\"\n"
  next
}

inside && /^```$/ {
  inside = 0
  if (mode == "<!-- declarations -->") next
  body = body "return absl::OkStatus();\n}\n"
  if (mode == "<!-- compile only -->") next
  body = body "TEST(Snippets, " name ") { EXPECT_EQ(" name "(CpuDevice()), absl::OkStatus()); }\n"
  next
}

inside && /^#include/ {
  includes = includes $0 "\n"
  body = body "\n"
  next
}

inside { body = body $0 "\n" }
NF { previous = $0 }

END {
  print "#include \"gtest/gtest.h\""
  print "#include \"strida/device/cpu/cpu_device.h\""
  print "#include \"strida/tensor/ops.h\""
  print includes
  print "namespace snippets {\nusing namespace strida;\n" body "}"
}
