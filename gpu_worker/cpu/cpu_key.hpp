#pragma once

#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/cpu/admission.hpp"
#include "gpu_worker/cpu/table_store.hpp"

namespace millrace {

template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_cpu_key(const ProvingKey<Curve>& key, Admission& admission, TableStore& store);

}  // namespace millrace
