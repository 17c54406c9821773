#include "strida/tools/checks/fuzz/inputs.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/serde/input.h"

namespace strida::fuzz {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() {
    fs::create_directory(path);
    for (const fs::path file :
         {"serde/testing/data/model-00001-of-00002.safetensors",
          "serde/testing/data/model-00002-of-00002.safetensors",
          "serde/gguf/testdata/split-00002-of-00003.gguf",
          "serde/gguf/testdata/split-00003-of-00003.gguf",
          "onnx/testdata/external.bin"}) {
      fs::copy_file(file, path / file.filename());
    }
  }
  ~Folder() { fs::remove_all(path); }

  const fs::path path = fs::temp_directory_path() /
                        absl::StrCat("strida_fuzz_", std::random_device()());
};

}  // namespace

std::string ReadFile(const std::string& path) {
  return std::string(Input::FromFile(path).value().bytes());
}

std::vector<std::string> ReadFiles(
    std::string_view folder,
    std::initializer_list<std::string_view> extensions) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (std::ranges::count(extensions, path.extension().string()) > 0) {
      paths.insert(path);
    }
  }
  std::vector<std::string> files;
  files.reserve(paths.size());
  for (const fs::path& path : paths) files.push_back(ReadFile(path.string()));
  return files;
}

Input InMemory(std::string_view bytes, std::string_view name) {
  const Input input = Input::FromString(std::string(bytes), name);
  ASAN_POISON_MEMORY_REGION(input.bytes().data() + input.size(), 1);
  return input;
}

Input OnDisk(std::string_view bytes, std::string_view name) {
  static const Folder kFolder;
  const fs::path path = kFolder.path / name;
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return Input::FromFile(path.string()).value();
}

}  // namespace strida::fuzz
