#include "cli/arguments.hpp"
#include "cli/commands.hpp"

int main(int count, char** words) {
    const auto parsed = culvert::cli::parse_arguments({words, words + count});
    const auto* command = std::get_if<culvert::cli::invocation>(&parsed);
    return command != nullptr ? culvert::cli::execute(*command) : *std::get_if<int>(&parsed);
}
