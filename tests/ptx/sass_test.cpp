// The sm_90 machine code, held to a budget.
#include <fcntl.h>
#include <gtest/gtest.h>

#include <map>
#include <sstream>

#include "common/os/child_process.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {
namespace {

namespace fs = std::filesystem;

/// cuobjdump runs nvdisasm, so they must be in one folder.
std::optional<fs::path> find_tools() {
    std::string places = MILLRACE_NVCC_FOLDER;
    if (const char* path = std::getenv("PATH")) places += std::string(":") + path;
    if (const char* tools = std::getenv("MILLRACE_CUDA_TOOLS"))
        places = std::string(tools) + ":" + tools + "/bin:" + places;
    std::istringstream folders(places);
    for (std::string folder; std::getline(folders, folder, ':');) {
        std::error_code unreadable;
        if (fs::exists(folder + "/cuobjdump", unreadable) && fs::exists(folder + "/nvdisasm", unreadable))
            return folder;
    }
    return std::nullopt;
}

struct Counts {
    int instructions = 0;
    int wide_multiplications = 0;
    /// Of any width: what a product costs in the multiplier's time.
    int multiplications = 0;
    int local_accesses = 0;

    void add(const std::string& opcode) {
        instructions += !opcode.starts_with("NOP");
        wide_multiplications += opcode.starts_with("IMAD.WIDE");
        multiplications += opcode.starts_with("IMAD.WIDE") || opcode.starts_with("IMAD.HI");
        local_accesses += opcode.starts_with("LDL") || opcode.starts_with("STL");
    }
};

class Sass : public ::testing::Test {
protected:
    void SetUp() override {
        if (!tools) GTEST_SKIP() << "cuobjdump and nvdisasm are not on PATH, beside nvcc or in MILLRACE_CUDA_TOOLS";
    }

    /// By mangled kernel name. With no architecture, the counts of all that the file has are added up.
    [[nodiscard]] std::map<std::string, Counts> disassemble(const fs::path& file,
                                                            const std::string& architecture = "sm_90") const {
        std::vector<std::string> arguments{"-sass", file};
        if (!architecture.empty()) arguments.insert(arguments.end(), {"-arch", architecture});
        const ScratchFolder scratch;
        const Descriptor output(open((scratch / "sass").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        ChildProcess dump(
            {*tools / "cuobjdump", arguments, {-1, output.get(), 2}, {"NVDISASM_PATH=" + tools->string()}});
        EXPECT_EQ(dump.wait().code, 0);

        std::map<std::string, Counts> kernels;
        std::istringstream lines(read_file(scratch / "sass"));
        std::string kernel;
        for (std::string line; std::getline(lines, line);) {
            std::string first, second, third;
            std::istringstream(line) >> first >> second >> third;
            if (first == "Function") kernel = third;
            if (first.starts_with("/*") && first.ends_with("*/"))
                kernels[kernel].add(second.starts_with('@') ? third : second);
        }
        return kernels;
    }

    const std::optional<fs::path> tools = find_tools();
};

TEST_F(Sass, ProductsAreWithinSpparksCounts) {
    const auto kernels = disassemble(MILLRACE_PROBES_CUBIN);
    struct Budget {
        std::string field;
        int instructions, wide_multiplications, multiplications, square_multiplications;
    };
    // The last has 255 bits, for which there is no count of sppark's, and too few spare bits for a faster square.
    for (const Budget& budget : {Budget{"bn254_fp", 186, 120, 128, 100},
                                 {"bn254_fr", 186, 120, 128, 100},
                                 {"bls12_381_fp", 376, 276, 288, 222},
                                 {"bls12_381_fr", 188, 120, 128, 128}}) {
        SCOPED_TRACE(budget.field);
        // Differences leave out the kernels' loads and stores.
        const auto growth = [&](const char* shorter, const char* longer, int Counts::*count) {
            return kernels.at(budget.field + longer).*count - kernels.at(budget.field + shorter).*count;
        };
        const auto per_product = [&](int Counts::*count) {
            return growth("_multiply", "_multiply_five_times", count) / 4.0;
        };
        EXPECT_LE(per_product(&Counts::instructions), budget.instructions);
        EXPECT_LE(per_product(&Counts::wide_multiplications), budget.wide_multiplications);
        EXPECT_EQ(per_product(&Counts::multiplications), budget.multiplications);
        EXPECT_EQ(growth("_square", "_square_twice", &Counts::multiplications), budget.square_multiplications);
    }
}

TEST_F(Sass, NoKernelOfAProofOrABatchUsesLocalMemoryOnAnyArchitectureThatWasBuilt) {
    const auto kernels = disassemble(MILLRACE_CUDA_LIBRARY, "");
    EXPECT_GT(kernels.size(), 30);
    for (const auto& [name, counts] : kernels) {
        // Those two run only while a key is loaded or derived.
        EXPECT_TRUE(counts.local_accesses == 0 || name.find("precompute") != std::string::npos ||
                    name.find("butterflies") != std::string::npos)
            << name;
    }
}

TEST_F(Sass, AdditionsKeepTheirProductsFused) {
    const auto kernels = disassemble(MILLRACE_CUDA_LIBRARY);
    if (kernels.empty()) GTEST_SKIP() << "this build has no kernels for sm_90";
    int additions = 0;
    for (const auto& [name, counts] : kernels) {
        if (name.find("accumulate") == std::string::npos) continue;
        ++additions;
        // A multiplication holds its pipe for four issue slots, so the rest hides behind it with room to spare.
        EXPECT_LE(4 * counts.instructions, 9 * counts.multiplications) << name;
        EXPECT_GE(100 * counts.wide_multiplications, 90 * counts.multiplications) << name;
    }
    EXPECT_EQ(additions, 4);
}

}  // namespace
}  // namespace millrace::testing
