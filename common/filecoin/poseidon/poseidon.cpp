#include "common/filecoin/poseidon/poseidon.hpp"

#include "common/filecoin/poseidon/lanes/kernel.hpp"
#include "common/filecoin/poseidon/once_each.hpp"

namespace millrace::filecoin {
namespace {

const PoseidonDefinition& program_of(Poseidon hash) {
    static OnceEach<PoseidonDefinition> programs;
    return programs.get(hash, [hash] { return shortened(definition_of(hash)); });
}

/// Null if the active path has no lanes.
const PoseidonKernel* active_kernel() {
    if (active_cpu_path < CpuPath::avx2) return nullptr;
    return active_cpu_path == CpuPath::ifma ? &ifma_poseidon : &avx2_poseidon;
}

LaneProgram lane_program_of(Poseidon hash, const PoseidonKernel& kernel) {
    static OnceEach<LaneProgramStorage> for_avx2, for_ifma;
    const auto make = [&] { return LaneProgramStorage(program_of(hash), kernel.limb_bits, kernel.limb_count); };
    return (&kernel == &ifma_poseidon ? for_ifma : for_avx2).get(hash, make).view();
}

/// `sboxes` may be null.
Element run_without_lanes(const PoseidonDefinition& program, const Element* preimage, SBoxValues* sboxes) {
    std::vector<Element> values(preimage, preimage + program.arity);
    const auto evaluate = [&](const AffineForm& form) {
        Element sum = Element::of(form.constant);
        for (const auto& [index, weight] : form.terms) sum = sum + weight * values[index];
        return sum;
    };
    for (const auto& [form, key] : program.sboxes) {
        const Element input = evaluate(form), square = input * input, fourth_power = square * square;
        const Element output = input * fourth_power + Element::of(key);
        values.insert(values.end(), {input, output});
        if (sboxes != nullptr) *sboxes++ = {input, square, fourth_power, output};
    }
    return evaluate(program.digest);
}

/// Where one hash's results go. `sboxes` is null for all of a batch or for none.
struct Destination {
    SBoxValues* sboxes;
    Element* digest;
};

template <class DestinationOf>
void run_batch(Poseidon hash, std::span<const Element* const> preimages, const DestinationOf& destination_of) {
    MILLRACE_CHECK(!preimages.empty() && preimages.size() <= poseidon_lanes());
    const PoseidonKernel* kernel = active_kernel();
    if (kernel == nullptr) {
        const Destination destination = destination_of(0);
        *destination.digest = run_without_lanes(program_of(hash), preimages[0], destination.sboxes);
        return;
    }
    const Limb* inputs[max_poseidon_lanes] = {};
    Limb *sboxes[max_poseidon_lanes] = {}, *digests[max_poseidon_lanes] = {};
    for (std::size_t lane = 0; lane < kernel->width; ++lane) {
        const std::size_t index = std::min(lane, preimages.size() - 1);
        const Destination destination = destination_of(index);
        inputs[lane] = reinterpret_cast<const Limb*>(preimages[index]);
        sboxes[lane] = reinterpret_cast<Limb*>(destination.sboxes);
        digests[lane] = reinterpret_cast<Limb*>(destination.digest);
    }
    kernel->run(lane_program_of(hash, *kernel), inputs, sboxes[0] != nullptr ? sboxes : nullptr, digests);
}

}  // namespace

std::size_t poseidon_lanes() { return active_kernel() != nullptr ? active_kernel()->width : 1; }

Element poseidon(Poseidon hash, std::span<const Element> preimage) {
    MILLRACE_CHECK(preimage.size() == arity_of(hash));
    Element digest;
    poseidon_each(hash, std::array{preimage.data()}, {&digest, 1});
    return digest;
}

void poseidon_each(Poseidon hash, std::span<const Element* const> preimages, std::span<Element> digests) {
    MILLRACE_CHECK(preimages.size() == digests.size());
    for (std::size_t first = 0; first < preimages.size(); first += poseidon_lanes()) {
        run_batch(hash, preimages.subspan(first, std::min(poseidon_lanes(), preimages.size() - first)),
                  [&](std::size_t index) {
                      return Destination{nullptr, &digests[first + index]};
                  });
    }
}

void trace_poseidon(Poseidon hash, std::span<const Element* const> preimages, std::span<PoseidonTrace> traces) {
    MILLRACE_CHECK(preimages.size() <= traces.size());
    run_batch(hash, preimages, [&](std::size_t index) {
        return Destination{traces[index].sboxes.data(), &traces[index].digest};
    });
}

}  // namespace millrace::filecoin
