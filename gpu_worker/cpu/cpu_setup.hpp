#pragma once

#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/cpu/admission.hpp"
#include "gpu_worker/cpu/table_store.hpp"

namespace millrace {

/// What a back end's setups may hold together in tables without a loan. The coordinator budgets for it.
inline constexpr std::uint64_t own_table_bytes = std::uint64_t{32} << 20;

template <class Curve>
std::unique_ptr<ResidentSetup<Curve>> load_cpu_setup(const KzgSetup<Curve>& setup, Admission& admission,
                                                     TableStore& own_tables, TableStore& lent_tables);

}  // namespace millrace
