#include "common/formats/snarkjs/r1cs.hpp"

#include "common/formats/format_table.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/container.hpp"

namespace millrace {
namespace {

constexpr std::uint32_t r1cs_version = 1;
constexpr std::uint32_t header_section = 1, constraint_section = 2, label_section = 3, gate_use_section = 5;

struct StoredTerm {
    std::uint32_t wire;
    std::byte coefficient[sizeof(Scalar)];
};

/// Three counts of terms.
constexpr std::uint64_t empty_constraint_bytes = 3 * sizeof(std::uint32_t);

R1csHeader read_header(const MappedFile& file, const Container& container) {
    SectionReader reader = container.section(header_section, "header");
    R1csHeader header{.curve = curve_of_scalar_prime(reader.read_prime(), file)};
    header.wires = reader.read<std::uint32_t>();
    header.publics = reader.read<std::uint32_t>();
    header.publics += reader.read<std::uint32_t>();
    reader.read<std::uint32_t>();  // Private inputs, which the optimiser may since have removed.
    reader.read<std::uint64_t>();  // Labels.
    header.constraints = reader.read<std::uint32_t>();
    reader.expect_end();
    if (header.publics >= header.wires) {
        fail(Fault::input, "{} is damaged: it has {} public signals but only {} wires", file.name(), header.publics,
             header.wires);
    }
    container.section(constraint_section, "constraint")
        .read_array<std::byte>(header.constraints * empty_constraint_bytes);
    // Wires need not appear in any constraint, so only their labels tie their count to the file's size.
    container.section(label_section, "label").read_array<std::uint64_t>(header.wires);
    header.uses_custom_gates =
        container.has(gate_use_section) && container.section(gate_use_section, "custom gate").read<std::uint32_t>() > 0;
    return header;
}

}  // namespace

R1csHeader read_r1cs_header(const MappedFile& file) {
    return read_header(file, Container(file, FileKind::r1cs, r1cs_version));
}

void check_r1cs_fits_key(const MappedFile& file, const KeyHeader& key, std::string_view key_name) {
    const R1csHeader header = read_r1cs_header(file);
    const std::uint64_t rows = header.key_rows(format_of(key.format).has_input_rows);
    if (key.commitments > 0)
        fail(Fault::input,
             "{} has commitments, and {} cannot say which wires they cover. Prove from Go, with Millrace's package",
             key_name, file.name());
    std::string difference;
    if (header.curve != key.curve) {
        difference = fmt::format("its curve is {}, not {}", curve_name(header.curve), curve_name(key.curve));
    } else if (header.wires != key.wires) {
        difference = fmt::format("it has {} wires, not {}", header.wires, key.wires);
    } else if (header.publics != key.publics) {
        difference = fmt::format("it has {} public signals, not {}", header.publics, key.publics);
    } else if (rows > key.domain_size) {
        difference = fmt::format("its {} constraints do not fit a domain of {}", header.constraints, key.domain_size);
    } else if (!format_of(key.format).holds_constraints && 2 * rows <= key.domain_size) {
        difference =
            fmt::format("its {} constraints are too few for a domain of {}", header.constraints, key.domain_size);
    } else {
        return;
    }
    fail(Fault::input, "{} does not match {}: {}. Were they built from the same circuit?", file.name(), key_name,
         difference);
}

void for_each_constraint(const MappedFile& file,
                         const std::function<void(std::uint64_t index, const Constraint&)>& visit) {
    constexpr std::ptrdiff_t resident_bytes = 8 << 20;
    const Container container(file, FileKind::r1cs, r1cs_version);
    const R1csHeader header = read_header(file, container);
    const Scalar modulus = scalar_modulus(header.curve);
    SectionReader reader = container.section(constraint_section, "constraint");
    const std::byte* resident_from = reader.rest().data();
    Constraint constraint;
    for (std::uint64_t index = 0; index < header.constraints; ++index) {
        for (std::vector<Term>* terms : {&constraint.a, &constraint.b, &constraint.c}) {
            const auto stored_terms = reader.read_array<StoredTerm>(reader.read<std::uint32_t>());
            terms->resize(stored_terms.size());
            for (std::size_t i = 0; i < terms->size(); ++i) {
                const StoredTerm stored = stored_terms[i];
                Term& term = (*terms)[i];
                term.wire = stored.wire;
                std::memcpy(&term.coefficient, stored.coefficient, sizeof(Scalar));
                if (term.wire >= header.wires) {
                    fail(Fault::input, "{} is damaged: constraint {} uses wire {}, but there are only {}", file.name(),
                         index, term.wire, header.wires);
                }
                if (!(term.coefficient < modulus)) {
                    fail(Fault::input, "{} is damaged: constraint {} has a coefficient past the modulus", file.name(),
                         index);
                }
            }
        }
        visit(index, constraint);
        if (reader.rest().data() - resident_from > resident_bytes) {
            file.drop_pages({resident_from, reader.rest().data()});
            resident_from = reader.rest().data();
        }
    }
    reader.expect_end();
    file.check_unchanged();
}

void write_r1cs(const Appender& file, CurveId curve, std::uint32_t wires, std::uint32_t publics,
                const std::function<void(const ConstraintSink&)>& generate) {
    std::uint32_t constraints = 0;
    std::uint64_t terms = 0;
    generate([&](const Constraint& constraint) {
        ++constraints;
        terms += constraint.a.size() + constraint.b.size() + constraint.c.size();
    });

    ContainerWriter writer(file, "r1cs", r1cs_version, 3);
    writer.begin_section(header_section, 6 * sizeof(std::uint32_t) + sizeof(Scalar) + sizeof(std::uint64_t));
    writer.write_prime(scalar_modulus(curve));
    for (const std::uint32_t count : {wires, publics, 0U, 0U}) writer.write(count);
    writer.write(std::uint64_t{wires});
    writer.write(constraints);

    writer.begin_section(constraint_section, constraints * empty_constraint_bytes + terms * sizeof(StoredTerm));
    generate([&](const Constraint& constraint) {
        for (const std::vector<Term>* sum : {&constraint.a, &constraint.b, &constraint.c}) {
            writer.write(static_cast<std::uint32_t>(sum->size()));
            for (const Term& term : *sum) {
                writer.write(term.wire);
                writer.write(term.coefficient);
            }
        }
    });

    writer.begin_section(label_section, wires * sizeof(std::uint64_t));
    for (std::uint64_t label = 0; label < wires; ++label) writer.write(label);
    writer.finish();
}

}  // namespace millrace
