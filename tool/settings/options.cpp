// See options.hpp.
#include "options.hpp"

#include <runtime/backend/diagnose.hpp>
#include <runtime/modules/images.hpp>

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace ufunc::tool {
namespace {

// For a GPU that is newer than the toolkit, this gives the newest code that runs on it.
std::vector<detail::cuda::compile_target> native_targets(const std::vector<int>& supported) {
  std::vector<int> present;
#ifdef UFUNC_WITH_CUDA
  try {
    present = detail::cuda::visible_architectures();
  } catch (const std::exception& failure) {
    throw std::runtime_error(
        fmt::format("the architecture 'native' needs a GPU on this machine, but {}; name the one to build "
                    "for, such as 90",
                    failure.what()));
  }
#endif
  std::vector<detail::cuda::compile_target> targets;
  for (const int architecture : present) {
    const auto target = detail::cuda::target_for(supported, architecture);
    if (!target) {
      throw std::runtime_error(fmt::format(
          "cannot build for this machine's GPU, whose architecture is {}; this CUDA toolkit has {}",
          architecture, fmt::join(supported, ", ")));
    }
    targets.push_back(*target);
  }
  return targets;
}

}  // namespace

const char* const usage = R"(usage: ufuncc [options] COMPILER [the compiler's arguments]
       ufuncc doctor

Compiles the C++ files that include ufunc, giving their calls GPU kernels and
vector loops. Other files, and the link, go to COMPILER.

  ufuncc g++ -std=c++20 -O2 main.cpp -o app

  --architectures=LIST  GPUs to build for, as CMake spells them: 80,90 or
                        75-real, 90a, native or all-major; by default machine
                        code for 80 and 90, and PTX for 75 and later
  --export              let ufuncs in other files call the functions of these
                        C and C++ files; CC="ufuncc --export gcc" suits any
                        build system
  --emit-cuda           print the file's kernels instead of compiling
  --report              say what was built for each call site
  --require-gpu         fail if GPU kernels cannot be built
  --reproducible        treat every function as marked ufunc::reproducible, so
                        that the GPU gives the bits that the CPU does
  --no-libraries        leave ufunc's libraries out of a link
  --print-after=STEPS   print each call site after these steps, or after all
  --time-steps          print the time that each step took
  --verify-steps        check the IR after each step
  --policy              print the figures that place calls and shape launches
  --print-runtime       print the runtime library that COMPILER's links need
  --help, --version
  doctor                report on this machine's CPU, driver and GPUs
)";

options parse_options(std::span<char* const> arguments) {
  options chosen;
  for (; !arguments.empty() && arguments[0][0] == '-'; arguments = arguments.subspan(1)) {
    llvm::StringRef word = arguments[0];
    if (word == "--help" || word == "-h") {
      chosen.action = options::request::help;
    } else if (word == "--version") {
      chosen.action = options::request::version;
    } else if (word == "--policy") {
      chosen.action = options::request::policy;
    } else if (word == "--print-runtime") {
      chosen.action = options::request::runtime;
    } else if (word == "--export") {
      chosen.exports = true;
    } else if (word == "--emit-cuda") {
      chosen.emit_cuda = true;
    } else if (word == "--report") {
      chosen.report = true;
    } else if (word == "--require-gpu") {
      chosen.require_gpu = true;
    } else if (word == "--reproducible") {
      chosen.reproducible = true;
    } else if (word == "--no-libraries") {
      chosen.adds_libraries = false;
    } else if (word == "--time-steps") {
      chosen.watch.times = true;
    } else if (word == "--verify-steps") {
      chosen.watch.verifies = true;
    } else if (word.consume_front("--print-after=") || word == "--print-after") {
      chosen.watch.printed |= parse_steps(word == "--print-after" ? "" : word);
    } else if (word.consume_front("--architectures=")) {
      chosen.architectures = word;
    } else {
      throw std::runtime_error(
          fmt::format("unknown option '{}'; the compiler comes before its own options, as in 'ufuncc g++ -O2 "
                      "main.cpp' (see --help)",
                      word.str()));
    }
  }
  chosen.command.assign(arguments.begin(), arguments.end());
  if (chosen.command == std::vector<std::string>{"doctor"}) chosen.action = options::request::doctor;
  const bool needs_compiler =
      chosen.action == options::request::build || chosen.action == options::request::runtime;
  if (needs_compiler && chosen.command.empty()) {
    throw std::runtime_error(
        "no compiler is given; try 'ufuncc g++ -std=c++20 -O2 main.cpp -o app', or --help");
  }
  return chosen;
}

std::vector<detail::cuda::compile_target> parse_architectures(const std::string& list,
                                                              const std::vector<int>& supported) {
  std::set<int> real;
  std::set<int> as_ptx;
  llvm::SmallVector<llvm::StringRef> words;
  const std::string lower_case = llvm::StringRef(list).lower();
  llvm::SplitString(lower_case, words, ",; \t\r\n");
  for (llvm::StringRef word : words) {
    if (word == "native") {
      for (const auto target : native_targets(supported))
        (target.is_ptx ? as_ptx : real).insert(target.architecture);
      continue;
    }
    if (word == "all" || word == "all-major") {
      for (const int known : supported) {
        if (word == "all" || known % 10 == 0 || known == supported.front()) real.insert(known);
      }
      as_ptx.insert(supported.front());
      continue;
    }
    const std::string as_given = word.str();
    const bool only_real = word.consume_back("-real");
    const bool only_virtual = !only_real && word.consume_back("-virtual");
    // Kernels use nothing that only 90a or 100f has, and the plain code runs on those GPUs too.
    if (!word.consume_back("a")) word.consume_back("f");
    int architecture = 0;
    if (word.getAsInteger(10, architecture) || !llvm::is_contained(supported, architecture)) {
      throw std::runtime_error(fmt::format("cannot build for the architecture '{}'; this CUDA toolkit has {}",
                                           as_given, fmt::join(supported, ", ")));
    }
    if (!only_virtual) real.insert(architecture);
    if (!only_real) as_ptx.insert(architecture);
  }
  if (words.empty()) throw std::runtime_error("--architectures names none; try --architectures=80,90");
  std::vector<detail::cuda::compile_target> targets;
  for (const int architecture : real) targets.push_back({architecture, false});
  // The oldest PTX runs wherever the newer would.
  if (!as_ptx.empty()) targets.push_back({*as_ptx.begin(), true});
  return targets;
}

}  // namespace ufunc::tool
