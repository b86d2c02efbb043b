#include <algorithm>

#include "common/algebra/curves.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/formats/format_table.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/synthesis/dictionary.hpp"
#include "synth_worker/synthesis/matrix_builder.hpp"
#include "synth_worker/synthesis/matrix_output.hpp"

namespace millrace {
namespace {

/// One of the file's arrays, written from its start through a buffer.
template <class T>
class ArrayAppender {
public:
    ArrayAppender(const Descriptor& output, std::uint64_t offset) : output_(output), offset_(offset) {}

    [[nodiscard]] std::uint64_t size() const { return stored_ + buffer_.size(); }

    void append(const T& value) {
        constexpr std::size_t buffered_values = 8192;
        buffer_.push_back(value);
        if (buffer_.size() == buffered_values) flush();
    }

    void flush() {
        store_in_matrices<T>(output_, offset_ + stored_ * sizeof(T), buffer_);
        stored_ += buffer_.size();
        buffer_.clear();
    }

private:
    const Descriptor& output_;
    std::uint64_t offset_, stored_ = 0;
    std::vector<T> buffer_;
};

/// Which wires have a non-zero coefficient in one matrix.
struct WireMarks {
    explicit WireMarks(const KeyHeader& key)
        : input_count(key.publics + 1), inputs(bitmap_words(input_count)), aux(bitmap_words(key.wires - input_count)) {}

    void mark(std::uint64_t wire) {
        const bool is_input = wire < input_count;
        const std::uint64_t bit = is_input ? wire : wire - input_count;
        (is_input ? inputs : aux)[bit / 64] |= std::uint64_t{1} << bit % 64;
    }

    std::uint64_t input_count;
    std::vector<std::uint64_t> inputs, aux;
};

class R1csBuilder {
public:
    R1csBuilder(const MappedFile& r1cs, const KeyHeader& key)
        : r1cs_(r1cs),
          layout_{.key = key, .rows = read_r1cs_header(r1cs).key_rows(format_of(key.format).has_input_rows)},
          a_(key),
          b_(key) {}

    CircuitMatrices build() {
        const KeyHeader& key = layout_.key;
        line_starts_.append(0);
        for_each_constraint(r1cs_, [&](std::uint64_t, const Constraint& constraint) {
            add_line(constraint.a, a_);
            add_line(constraint.b, b_);
        });
        const std::uint64_t input_rows = format_of(key.format).has_input_rows ? key.publics + 1 : 0;
        for (std::uint32_t wire = 0; wire < input_rows; ++wire) {
            const Term input{wire, Scalar{1}};
            add_line({&input, 1}, a_);
            add_line({}, b_);
        }
        line_starts_.flush();
        entries_.flush();
        layout_.key.matrix_entries = entries_.size();
        finish_matrices(output_, layout_, dictionary_.values(), r1cs_.name());
        return {std::move(output_),
                write_densities(key.publics + 1, key.wires - key.publics - 1, a_.aux, b_.inputs, b_.aux)};
    }

private:
    /// One term for each wire. Terms that cancel must not count towards the densities.
    std::span<const Term> merged(std::span<const Term> terms) {
        const auto out_of_order = [](const Term& left, const Term& right) { return left.wire >= right.wire; };
        if (std::adjacent_find(terms.begin(), terms.end(), out_of_order) == terms.end()) return terms;
        sorted_.assign(terms.begin(), terms.end());
        std::sort(sorted_.begin(), sorted_.end(),
                  [](const Term& left, const Term& right) { return left.wire < right.wire; });
        std::size_t last = 0;
        for (const Term& term : std::span(sorted_).subspan(1)) {
            if (term.wire == sorted_[last].wire) {
                sorted_[last].coefficient = with_curve(layout_.key.curve, [&]<class Curve>(Curve) {
                    using Fr = typename Curve::Fr;
                    return (Fr{sorted_[last].coefficient} + Fr{term.coefficient}).montgomery;
                });
            } else {
                sorted_[++last] = term;
            }
        }
        return std::span(sorted_).first(last + 1);
    }

    void add_line(std::span<const Term> terms, WireMarks& marks) {
        for (const Term& term : merged(terms)) {
            if (term.coefficient.is_zero()) continue;
            if (term.wire >= layout_.key.wires) fail(Fault::input, "{} was changed while it was in use", r1cs_.name());
            marks.mark(term.wire);
            entries_.append({term.wire, dictionary_.index_of(term.coefficient)});
        }
        if (entries_.size() > std::numeric_limits<std::uint32_t>::max()) {
            fail(Fault::job, "{} has too many terms: A and B may have fewer than 2^32 together", r1cs_.name());
        }
        line_starts_.append(static_cast<std::uint32_t>(entries_.size()));
    }

    const MappedFile& r1cs_;
    MatrixLayout layout_;
    WireMarks a_, b_;
    Descriptor output_ = create_memory_file("millrace-matrices");
    ArrayAppender<std::uint32_t> line_starts_{output_, MatrixLayout::line_starts_offset()};
    ArrayAppender<Matrices::Entry> entries_{output_, layout_.entries_offset()};
    Dictionary dictionary_;
    std::vector<Term> sorted_;
};

}  // namespace

CircuitMatrices build_matrices(const MappedFile& r1cs, const KeyHeader& key, std::string_view key_name) {
    check_r1cs_fits_key(r1cs, key, key_name);
    CircuitMatrices built = R1csBuilder(r1cs, key).build();
    if (format_of(key.format).needs_densities) {
        check_densities(MappedFile(built.densities.duplicate(), r1cs.name()), key, key_name);
    } else {
        built.densities = {};
    }
    return built;
}

}  // namespace millrace
