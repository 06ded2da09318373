// The main of every test program. It adds skips to doctest, and prints the counts that tests/run adds up.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <string>

#include "skip.hpp"

namespace {

constexpr int exit_skipped = 77;

struct tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  const char* current_case = "";
  bool current_case_skipped = false;
};

tally& cases() {
  static tally counts;
  return counts;
}

class case_counter : public doctest::IReporter {
 public:
  explicit case_counter(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    cases().current_case = test.m_name;
    cases().current_case_skipped = false;
  }
  void test_case_end(const doctest::CurrentTestCaseStats& result) override {
    if (!result.testCaseSuccess) {
      ++cases().failed;
    } else if (cases().current_case_skipped) {
      ++cases().skipped;
    } else {
      ++cases().passed;
    }
  }
  // Also called for the cases that a filter leaves out, which are not counted.
  void test_case_skipped(const doctest::TestCaseData& test) override {
    if (test.m_skip) ++cases().skipped;
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*totals*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
};

}  // namespace

void ufunc::test::report_skip(std::string_view reason) {
  if (cases().current_case_skipped) return;
  cases().current_case_skipped = true;
  std::printf("skipped: %s: %s\n", cases().current_case, std::string(reason).c_str());
}

int main(int argc, char** argv) {
  doctest::registerReporter<case_counter>("case_counter", 0, false);
  const int status = doctest::Context(argc, argv).run();
  const tally& counts = cases();
  std::printf("cases: %d passed, %d failed, %d skipped\n", counts.passed, counts.failed, counts.skipped);
  return status == 0 && counts.passed == 0 && counts.skipped > 0 ? exit_skipped : status;
}
