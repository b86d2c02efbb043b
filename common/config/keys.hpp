#pragma once

#include <span>

#include "common/config/config.hpp"
#include "common/config/value.hpp"

namespace millrace {

struct ConfigKey {
    std::string_view name;
    void (*read)(const ConfigValue&, Config&);
};

/// Every key that a configuration may set.
std::span<const ConfigKey> config_keys();

}  // namespace millrace
