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
};

/// Reads "UUID [PCI_ADDRESS [NODE]]". The kernel's word on the address's node, under `root`, goes before the line's.
ListedDevice locate_device(const std::string& line, const std::filesystem::path& root = "/");

}  // namespace millrace::placement
