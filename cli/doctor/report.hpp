#pragma once

#include "cli/doctor/bandwidth.hpp"
#include "cli/doctor/findings.hpp"

namespace millrace::doctor {

struct Report {
    Host host;
    /// From `huge_pages_for_segments`.
    std::string huge_pages;
    std::vector<Bandwidth> bandwidths;
    std::vector<Finding> findings;
};

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace millrace::doctor
