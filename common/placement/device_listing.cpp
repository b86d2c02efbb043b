#include "common/placement/device_listing.hpp"

#include <sstream>

#include "common/os/kernel_files.hpp"

namespace millrace::placement {

ListedDevice locate_device(const std::string& line, const std::filesystem::path& root) {
    ListedDevice device;
    std::istringstream words(line);
    words >> device.uuid >> device.pci_address;
    if (!(words >> device.node)) device.node = -1;
    std::getline(words >> std::ws, device.model);
    if (device.pci_address.empty()) return device;
    const auto node = read_number(root / "sys/bus/pci/devices" / device.pci_address / "numa_node");
    if (node) device.node = static_cast<int>(*node);
    return device;
}

}  // namespace millrace::placement
