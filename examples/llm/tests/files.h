#ifndef STRIDA_EXAMPLES_LLM_TESTS_FILES_H_
#define STRIDA_EXAMPLES_LLM_TESTS_FILES_H_

// The JSON files of a tiny model.

#include <map>
#include <string>
#include <string_view>

namespace strida::llm {

// The JSON of each field. An empty one is left out.
using JsonFields = std::map<std::string, std::string>;

std::string JsonObject(JsonFields fields, const JsonFields& changes = {});

// The character that stands for `byte` in a vocabulary.
int SpellingOfByte(int byte);

// Tokens 0 to 255 are the bytes, 256 to 261 " t", "he", " the", "aa", "12" and
// two spaces, which merge in that order, and 262 "abc", which no merge makes.
// "<s>" is 298 and "</s>" 299.
std::string TokenizerJson(const JsonFields& changes = {},
                          const JsonFields& model_changes = {});
// 300 tokens, 2 layers of width 24, and 4 heads of width 6 that share 2.
std::string ConfigJson(const JsonFields& changes = {});

// A new, empty folder.
std::string NewFolder();
// Returns `path`.
std::string WriteFile(const std::string& path, std::string_view text);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TESTS_FILES_H_
