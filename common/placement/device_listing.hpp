#pragma once

#include <filesystem>
#include <string>

namespace millrace::placement {

struct ListedDevice {
    std::string uuid;
    /// Empty if it is unknown.
    std::string pci_address;
    /// -1 if it is unknown.
    int node = -1;
    /// Empty if it is unknown.
    std::string model = {};
};

/// Parses "UUID [PCI_ADDRESS [NODE [MODEL]]]". The node that sysfs under `root` gives for the address overrides NODE.
ListedDevice locate_device(const std::string& line, const std::filesystem::path& root = "/");

}  // namespace millrace::placement
