#include <sstream>

#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const fs::path deploy_folder = MILLRACE_DEPLOY_DIR;

Words split_words(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// From `heading` to the next `boundary`. Empty if there is no such heading.
std::string section_of(const std::string& text, const std::string& heading, const std::string& boundary) {
    const std::size_t start = text.find(heading);
    return start == std::string::npos ? "" : text.substr(start, text.find(boundary, start + heading.size()) - start);
}

class Manuals : public Programs {
protected:
    struct Command {
        /// Empty for `millrace` itself.
        std::string name;
        Words flags, subcommands;
    };

    /// As `--help` describes them.
    std::vector<Command> all_commands() {
        std::vector<Command> commands(1);
        for (std::size_t index = 0; index < commands.size(); ++index) {
            const std::string name = commands[index].name;
            std::istringstream help(run(split_words(name + " --help")).out);
            bool among_subcommands = false;
            for (std::string line; std::getline(help, line);) {
                if (!line.starts_with("  ")) among_subcommands = line == "Subcommands:";
                if (!line.starts_with("  ") || line.starts_with("   ")) continue;
                const std::string word = split_words(line).at(0);
                if (word.starts_with("--")) commands[index].flags.push_back(word);
                if (!among_subcommands) continue;
                commands[index].subcommands.push_back(word);
                commands.push_back({name.empty() ? word : fmt::format("{} {}", name, word)});
            }
        }
        EXPECT_GT(commands.size(), 25U);
        return commands;
    }

    /// What bash offers for `last`, after `millrace` and the words.
    Words bash_offers(const std::string& words, const std::string& last) {
        Words arguments = split_words(words);
        arguments.insert(
            arguments.begin(),
            {"-c", R"(. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _millrace; echo "${COMPREPLY[@]}")",
             deploy_folder / "completion/millrace.bash", bin_ / "millrace"});
        arguments.push_back(last);
        const Outcome outcome = Process("/bin/bash", arguments, {"MILLRACE_DIR=" + cluster_.string()}).finish();
        EXPECT_EQ(outcome.err, "");
        return split_words(outcome.out);
    }
};

TEST_F(Manuals, ThePageAndBothCompletionsHaveEveryCommandAndFlag) {
    std::string page = read_file(deploy_folder / "man/millrace.1");
    for (const char* markup : {"\\fB", "\\fR", "\""}) {
        for (std::size_t at = 0; (at = page.find(markup, at)) != std::string::npos;)
            page.replace(at, std::strlen(markup), " ");
    }
    std::erase(page, '\\');
    const std::string zsh = read_file(deploy_folder / "completion/_millrace");

    for (const Command& command : all_commands()) {
        SCOPED_TRACE("millrace " + command.name);
        const std::string in_page =
            section_of(page, command.name.empty() ? ".SH OPTIONS" : ".SS  " + command.name + " ", "\n.S");
        const std::string in_zsh = section_of(zsh, "('" + command.name + "')", ";;");
        EXPECT_TRUE(!in_page.empty() || !command.subcommands.empty()) << "the page lacks it";
        EXPECT_NE(in_zsh, "");
        for (const std::string& flag : command.flags) {
            EXPECT_THAT(in_page, HasSubstr(".TP\n " + flag + " "));
            EXPECT_THAT(in_zsh, ::testing::ContainsRegex("'" + flag + "=?\\["));
        }
        for (const std::string& subcommand : command.subcommands)
            EXPECT_THAT(in_zsh, HasSubstr("'" + subcommand + ":"));

        Words flags = command.flags;
        flags.emplace_back("--help");
        EXPECT_THAT(bash_offers(command.name, "--"), ::testing::UnorderedElementsAreArray(flags));
        if (command.subcommands.empty()) continue;
        EXPECT_THAT(bash_offers(command.name, ""), ::testing::UnorderedElementsAreArray(command.subcommands));
    }
}

TEST_F(Manuals, BashCompletesValuesCircuitsAndJobsAndKeepsANameAsText) {
    EXPECT_THAT(bash_offers("--config up prove --backend", "c"), ElementsAre("cuda", "cpu"));
    EXPECT_THAT(bash_offers("submit --priority =", "h"), ElementsAre("high"));
    EXPECT_THAT(bash_offers("submit", ""), ElementsAre());
    up();
    add("$(false)", tiny_);
    const std::string job = submit({"$(false)", tiny_.witness});
    // Completion gives up on a slow answer.
    EXPECT_TRUE(eventually([&] { return bash_offers("submit --id x", "") == Words{R"(\$\(false\))"}; }));
    EXPECT_TRUE(eventually([&] { return bash_offers("result", "") == Words{job}; }));
    EXPECT_THAT(bash_offers("result " + job, ""), ElementsAre());
}

}  // namespace
}  // namespace millrace::testing
