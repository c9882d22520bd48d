#include "access_token.hpp"

#include <culvert/source.hpp>

namespace culvert::oidc {

supplied<access_token> vetted(access_token token) {
    const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (token.text.empty() || token.text.size() > access_token::longest ||
        !std::ranges::all_of(token.text, is_visible)) {
        return {.trouble = "expected a token of 1 to " + std::to_string(access_token::longest) +
                           " ASCII characters, without spaces or line breaks"};
    }
    return {.fresh = std::make_shared<const access_token>(std::move(token))};
}

supplier<access_token> tokens_from_source(value key) {
    const auto read = [origin = source(key)]() -> supplied<access_token> {
        try {
            return vetted({.text = origin.read()});
        } catch (const failure& cause) {
            return {.trouble = std::string("auth.oidc.tokenSource: ") + cause.what()};
        }
    };
    return [read, reading = std::make_shared<handle>()](supply_handler<access_token> done) {
        *reading = offload(read, std::move(done));
    };
}

} // namespace culvert::oidc
