// Runs the example. The figures are those of NumPy 2.4 for:
//
//   centered = images - images[:240].mean(0)
//   _, s, vh = np.linalg.svd(centered[:240], full_matrices=False)
//   features = np.c_[centered @ vh[:20].T, np.ones(360)]
//   x, residuals, *_ = np.linalg.lstsq(features[:240],
//   np.eye(10)[labels[:240]]) print(sum(s[:20] ** 2) / sum(s**2),
//   np.sqrt(sum(residuals))) print(np.mean((features[240:] @ x).argmax(1) ==
//   labels[240:]))

#include <cstdio>
#include <string>

#include "gtest/gtest.h"

namespace {

TEST(Pca, PrintsWhatNumpyDoes) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* pipe = popen("examples/pca/pca 2>&1", "r");
  std::string text;
  for (int c; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
  EXPECT_EQ(pclose(pipe), 0);
  EXPECT_EQ(text,
            "variance in 20 components: 0.907340\n"
            "residual of the fit: 9.477926\n"
            "accuracy on unseen images: 0.917\n");
}

}  // namespace
