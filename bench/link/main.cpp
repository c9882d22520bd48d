// culvert-link: an emulated link from the network namespace that it is started in to a new one.
//
//     near device -> lane -> far device
//                 <- lane <-

#include "../load/checked.hpp"
#include "device.hpp"
#include "lane.hpp"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <iostream>
#include <string>
#include <thread>

namespace culvert::emulation {
namespace {

using namespace std::chrono_literals;
using load::checked;

constexpr const char* usage =
    R"(usage: culvert-link NEAR_IP FAR_IP ROUND_TRIP_MS MBIT_PER_S QUEUE_MS LOSS_PERCENT

Moves to a new network namespace, which has FAR_IP, and prints "ready". The one that it has left
has NEAR_IP. The rate, queue and loss apply to each direction. It runs until standard input ends.
Commands on standard input:
  s  go silent: lose every packet
  r  carry packets again)";

/// Waking for every packet would take the CPU from what is being measured.
constexpr auto tick = 250us;

/// From this rate on, a burst of 64 KiB takes about a millisecond and may travel as one.
constexpr double burst_rate = 500e6;

class emulator {
public:
    emulator(const device& near, const device& far, const properties& link)
        : near_(near), far_(far), outward_(link, 1), inward_(link, 2) {}

    void run() {
        while (await_work()) {
            carry(near_, outward_, far_);
            carry(far_, inward_, near_);
            std::this_thread::sleep_for(tick);
        }
    }

private:
    /// False once standard input has ended.
    bool await_work() {
        std::array watched{pollfd{STDIN_FILENO, POLLIN}, pollfd{near_.descriptor(), POLLIN},
                           pollfd{far_.descriptor(), POLLIN}};
        poll(watched.data(), watched.size(), outward_.empty() && inward_.empty() ? -1 : 0);
        if (watched.front().revents == 0) {
            return true;
        }
        char command = 0;
        const bool given = checked(read(STDIN_FILENO, &command, 1), "read") > 0;
        silent_ = command == 's' || (silent_ && command != 'r');
        return given;
    }

    void carry(const device& from, lane& way, const device& to) {
        const auto now = clock::now();
        for (auto packet = from.read(room_); !packet.empty(); packet = from.read(room_)) {
            if (!silent_) {
                way.send(packet, device::wire_size(packet), now);
            }
        }
        way.receive(now, [&](std::span<const char> packet) { to.write(packet); });
    }

    device near_;
    device far_;
    lane outward_;
    lane inward_;
    bool silent_ = false;
    std::vector<char> room_ = std::vector<char>(128 << 10);
};

void run(std::span<char*> given) {
    if (given.size() != 6) {
        throw std::invalid_argument(usage);
    }
    const properties link{.bits_per_second = std::stod(given[3]) * 1e6,
                          .delay = seconds(std::stod(given[2]) / 2e3),
                          .queue = seconds(std::stod(given[4]) / 1e3),
                          .loss = std::stod(given[5]) / 100};
    const bool bursts = link.bits_per_second >= burst_rate && link.loss == 0;
    const device near(given[0], given[1], bursts);
    checked(unshare(CLONE_NEWNET), "unshare");
    const device far(given[1], given[0], bursts);
    std::cout << "ready\n" << std::flush;
    emulator(near, far, link).run();
}

} // namespace
} // namespace culvert::emulation

int main(int argc, char** argv) try {
    culvert::emulation::run({argv + 1, argv + argc});
    return 0;
} catch (const std::exception& error) {
    std::cerr << "culvert-link: " << error.what() << '\n';
    return 1;
}
