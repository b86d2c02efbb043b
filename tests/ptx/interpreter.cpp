#include "tests/ptx/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <stdexcept>

namespace millrace::testing {
namespace {

std::string without_comments(const std::string& text) {
    std::string code;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) code += line.substr(0, line.find("//")) + ' ';
    return code;
}

/// The opcode, then the operands. An address becomes its base and its offset.
std::vector<std::string> words_of(std::string statement) {
    if (const std::size_t end = statement.find(']');
        end != std::string::npos && statement.find('+') == std::string::npos) {
        statement.insert(end, "+0");
    }
    std::replace_if(
        statement.begin(), statement.end(), [](char c) { return std::strchr("{}[],+", c) != nullptr; }, ' ');
    std::vector<std::string> words;
    std::istringstream stream(statement);
    for (std::string word; stream >> word;) words.push_back(word);
    return words;
}

std::string constant_value(const std::string& module, const std::string& name) {
    const std::size_t start = module.find(name + " = ");
    if (start == std::string::npos) throw std::runtime_error("no value for " + name);
    return std::to_string(std::stoll(module.substr(start + name.size() + 3, 24)));
}

std::byte* at(std::span<std::byte> memory, std::uint64_t address, std::size_t bytes) {
    if (address > memory.size() || bytes > memory.size() - address) throw std::runtime_error("an access out of bounds");
    return memory.data() + address;
}

}  // namespace

PtxKernel::PtxKernel(const std::string& module, const std::string& name) {
    const std::size_t entry = module.find(".entry " + name + "(");
    if (entry == std::string::npos) throw std::runtime_error("no kernel " + name);
    const std::size_t begin = module.find('{', entry);
    std::istringstream body(without_comments(module.substr(begin, module.find("ret;", begin) - begin)));
    for (std::string statement; std::getline(body, statement, ';');) parse(statement, module);
}

std::size_t PtxKernel::register_for(const std::string& operand) {
    const auto [name, is_new] = names_.try_emplace(operand, initial_registers_.size());
    const bool is_number = operand[0] == '-' || std::isdigit(operand[0]) != 0;
    if (is_new) initial_registers_.push_back(is_number ? std::stoull(operand, nullptr, 0) : 0xdeadbeefdeadbeef);
    return name->second;
}

void PtxKernel::parse(const std::string& statement, const std::string& module) {
    std::vector<std::string> words = words_of(statement);
    if (words.empty() || words[0] == ".reg") return;
    if (words[0].starts_with("ld.param")) words = {"mov.u64", words[1], "0"};
    if (words.back() == "%tid.x") words.back() = "0";
    if (words[0] == "ld.const.u32") words = {"mov.u32", words[1], constant_value(module, words[2])};

    static const std::pair<std::string, Operation> spellings[] = {{"ld.global.", Operation::load},
                                                                  {"st.global.", Operation::store},
                                                                  {"mov.", Operation::move},
                                                                  {"cvta.", Operation::move},
                                                                  {"cvt.u32.u64", Operation::move},
                                                                  {"cvt.u64.u32", Operation::move},
                                                                  {"add.", Operation::add},
                                                                  {"addc.", Operation::add},
                                                                  {"sub.", Operation::subtract},
                                                                  {"subc.", Operation::subtract},
                                                                  {"mul.lo.", Operation::multiply},
                                                                  {"mul.wide.u32", Operation::multiply},
                                                                  {"mad.lo.", Operation::multiply_add_low},
                                                                  {"madc.lo.", Operation::multiply_add_low},
                                                                  {"madc.hi.cc.u32", Operation::multiply_add_high},
                                                                  {"and.", Operation::bitwise_and},
                                                                  {"or.", Operation::bitwise_or},
                                                                  {"shl.", Operation::shift_left},
                                                                  {"shr.u", Operation::shift_right},
                                                                  {"shf.l.wrap.", Operation::funnel_left},
                                                                  {"setp.eq.", Operation::equal},
                                                                  {"setp.ne.", Operation::unequal},
                                                                  {"selp.", Operation::select}};
    const std::string& opcode = words[0];
    const auto* spelling = std::find_if(std::begin(spellings), std::end(spellings),
                                        [&](const auto& each) { return opcode.starts_with(each.first); });
    const bool is_wide = (opcode.ends_with("64") && opcode != "cvt.u32.u64") || opcode == "mul.wide.u32";
    const bool reads_carry = opcode.starts_with("addc") || opcode.starts_with("subc") || opcode.starts_with("madc");
    const bool writes_carry = opcode.find(".cc") != std::string::npos;
    if (spelling == std::end(spellings) || (is_wide && (reads_carry || writes_carry))) {
        throw std::runtime_error("the interpreter does not know" + statement);
    }

    Instruction instruction{spelling->second, is_wide ? 64U : 32U, reads_carry, writes_carry};
    if (opcode == "mov.b64" && words.size() == 4) {
        instruction.operation = statement.rfind('{') < statement.find(',') ? Operation::unpack : Operation::pack;
    }
    for (std::size_t i = 1; i < words.size(); ++i) instruction.operands.push_back(register_for(words[i]));
    code_.push_back(std::move(instruction));
}

std::vector<std::size_t> PtxKernel::carry_readers() const {
    std::vector<std::size_t> readers;
    for (std::size_t i = 0; i < code_.size(); ++i) {
        if (code_[i].reads_carry) readers.push_back(i);
    }
    return readers;
}

void PtxKernel::run(std::span<std::byte> memory, std::optional<std::size_t> deaf) const {
    std::vector<std::uint64_t> registers = initial_registers_;
    bool flag = true;
    for (std::size_t index = 0; index < code_.size(); ++index) {
        const Instruction& instruction = code_[index];
        const std::size_t count = instruction.operands.size();
        const std::size_t bytes = instruction.bits / 8;
        const std::uint64_t mask = ~std::uint64_t{0} >> (64 - instruction.bits);
        const auto operand = [&](std::size_t i) -> std::uint64_t& { return registers[instruction.operands[i]]; };
        const auto in = [&](std::size_t i) { return operand(i) & mask; };
        const auto word = [&](std::size_t i) { return operand(i) & 0xffffffff; };
        const std::uint64_t carry = instruction.reads_carry && flag && index != deaf;

        std::uint64_t result = 0;
        switch (instruction.operation) {
            case Operation::load:
                for (std::size_t i = 0; i + 2 < count; ++i) {
                    operand(i) = 0;
                    std::memcpy(&operand(i), at(memory, operand(count - 2) + operand(count - 1) + i * bytes, bytes),
                                bytes);
                }
                continue;
            case Operation::store:
                for (std::size_t i = 0; i + 2 < count; ++i) {
                    std::memcpy(at(memory, operand(0) + operand(1) + i * bytes, bytes), &operand(i + 2), bytes);
                }
                continue;
            case Operation::unpack:
                operand(1) = operand(2) >> 32;
                result = word(2);
                break;
            case Operation::pack:
                result = word(1) | word(2) << 32;
                break;
            case Operation::move:
                result = in(1);
                break;
            case Operation::add:
                result = in(1) + in(2) + carry;
                break;
            case Operation::subtract:
                result = in(1) - in(2) - carry;
                break;
            case Operation::multiply:
                result = word(1) * word(2);
                break;
            case Operation::multiply_add_low:
                result = (in(1) * in(2) & mask) + in(3) + carry;
                break;
            case Operation::multiply_add_high:
                result = (in(1) * in(2) >> 32) + in(3) + carry;
                break;
            case Operation::bitwise_and:
                result = in(1) & in(2);
                break;
            case Operation::bitwise_or:
                result = in(1) | in(2);
                break;
            case Operation::shift_left:
                result = in(1) << in(2);
                break;
            case Operation::shift_right:
                result = in(1) >> in(2);
                break;
            case Operation::funnel_left:
                result = (in(2) << 32 | in(1)) << in(3) % 32 >> 32;
                break;
            case Operation::equal:
                result = in(1) == in(2);
                break;
            case Operation::unequal:
                result = in(1) != in(2);
                break;
            case Operation::select:
                result = operand(3) != 0 ? in(1) : in(2);
                break;
        }
        if (instruction.writes_carry) flag = (result >> 32 & 1) != 0;
        operand(0) = result & mask;
    }
}

}  // namespace millrace::testing
