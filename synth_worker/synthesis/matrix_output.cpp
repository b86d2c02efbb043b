#include "synth_worker/synthesis/matrix_output.hpp"

#include "common/algebra/curves.hpp"
#include "common/formats/format_table.hpp"
#include "common/os/shared_memory.hpp"
#include "common/parallel/parallel.hpp"
#include "synth_worker/synthesis/small_integer.hpp"

namespace millrace {
namespace {

template <class Fr>
void store_dictionary(const Descriptor& output, const MatrixLayout& layout, const std::vector<Scalar>& stored,
                      const std::string& file_name) {
    constexpr std::size_t grain = 8192;
    parallel_ranges(stored.size(), grain, [&](std::size_t begin, std::size_t end) {
        std::vector<Matrices::Coefficient> coefficients(end - begin);
        std::vector<std::int64_t> small(end - begin);
        for (std::size_t i = 0; i < coefficients.size(); ++i) {
            const Fr as_stored{stored[begin + i]};
            if (!as_stored.is_reduced()) {
                fail(Fault::input, "{} is damaged: one of its coefficients is past the modulus", file_name);
            }
            const Fr value = format_of(layout.key.format).holds_constraints ? Fr{as_stored.to_int()}
                                                                            : Fr::from_int(as_stored.montgomery);
            coefficients[i] = {value.to_int(), value.montgomery};
            small[i] = small_integer_of<std::int64_t>(coefficients[i].plain, Fr::modulus());
        }
        store_in_matrices<Matrices::Coefficient>(output, layout.coefficients_offset() + begin * sizeof(coefficients[0]),
                                                 coefficients);
        store_in_matrices<std::int64_t>(output, layout.small_coefficients_offset() + begin * sizeof(small[0]), small);
    });
}

}  // namespace

void finish_matrices(const Descriptor& output, MatrixLayout layout, const std::vector<Scalar>& coefficients,
                     const std::string& file_name) {
    layout.coefficients = coefficients.size();
    with_curve(layout.key.curve, [&]<class Curve>(Curve) {
        store_dictionary<typename Curve::Fr>(output, layout, coefficients, file_name);
    });
    store_in_matrices<MatrixLayout>(output, 0, {&layout, 1});
    freeze_memory_file(output);
}

}  // namespace millrace
