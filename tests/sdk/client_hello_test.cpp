#include <culvert/client_hello.hpp>

#include <gmock/gmock.h>
#include <openssl/ssl.h>
#include <rapidcheck.h>

#include <memory>

namespace culvert::test::hellos {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

/// `content` behind its length.
std::string sized(std::size_t width, const std::string& content) {
    std::string length;
    for (std::size_t place = width; place-- > 0;) {
        length += static_cast<char>(content.size() >> (8 * place));
    }
    return length + content;
}

std::string in_records(const std::string& message, std::size_t record_size = 16384) {
    std::string records;
    for (std::size_t start = 0; start < message.size(); start += record_size) {
        records += "\x16\x03\x01" + sized(2, message.substr(start, record_size));
    }
    return records;
}

std::string hello_ending_in(const std::string& tail) {
    return "\x01" + sized(3, "\x03\x03" + std::string(32, 'r') + "\0\0\x02\x13\x01\x01\0"s + tail);
}

std::string name_entry(const std::string& name) {
    return "\0"s + sized(2, name);
}

std::string names_extension(const std::string& entries) {
    return "\0\0"s + sized(2, sized(2, entries));
}

hello_scan scan_extensions(const std::string& extensions) {
    return scan_client_hello(in_records(hello_ending_in(sized(2, extensions))));
}

/// What OpenSSL sends, without the record's header.
std::string real_hello() {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(
        SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(context.get()), SSL_free);
    const auto protocols = sized(1, "h2") + sized(1, "http/1.1");
    SSL_set_alpn_protos(client.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                        static_cast<unsigned>(protocols.size()));
    std::string name = "Shop.example.com";
    SSL_ctrl(client.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
    SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_connect(client.get());
    std::string sent(BIO_ctrl_pending(SSL_get_wbio(client.get())), '\0');
    BIO_read(SSL_get_wbio(client.get()), sent.data(), static_cast<int>(sent.size()));
    return sent.substr(5);
}

TEST(client_hello_test, is_read_from_records_of_any_size_whatever_follows) {
    const auto hello = real_hello();
    for (std::size_t size = 1; size <= hello.size(); ++size) {
        const auto found = scan_client_hello(in_records(hello, size) + "\x17\x03\x03 early data");
        ASSERT_EQ(found.state, hello_state::done) << size;
        EXPECT_EQ(found.server_name, "Shop.example.com");
        EXPECT_THAT(found.protocols, ElementsAre("h2", "http/1.1"));
        EXPECT_TRUE(found.offers("h2") && !found.offers("h"));
    }
}

TEST(client_hello_test, is_incomplete_until_its_last_byte) {
    for (const std::size_t record_size : {3U, 100U, 16384U}) {
        const auto bytes = in_records(real_hello(), record_size);
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            ASSERT_EQ(scan_client_hello(bytes.substr(0, size)).state, hello_state::incomplete);
        }
        EXPECT_EQ(scan_client_hello(bytes).state, hello_state::done);
    }
}

TEST(client_hello_test, may_have_no_extensions) {
    const auto found = scan_client_hello(in_records(hello_ending_in("")));
    EXPECT_EQ(found.state, hello_state::done);
    EXPECT_EQ(found.server_name, "");
}

TEST(client_hello_test, other_openings_are_told_apart_early) {
    for (const auto& bytes :
         {"G"s, "\x17"s, "\x16\x02"s, "\x16\x03\x01\0\0"s, "\x16\x03\x01\x40\x01"s,
          "\x16\x03\x01\0\x40\x02\0\0\x3c"s, "\x16\x03\x01\0\x01\x01\x15"s}) {
        EXPECT_EQ(scan_client_hello(bytes).state, hello_state::not_tls)
            << ::testing::PrintToString(bytes);
    }
}

TEST(client_hello_test, a_doubtful_name_is_refused) {
    const auto good = names_extension(name_entry("a.test"));
    ASSERT_EQ(scan_extensions(good).server_name, "a.test");
    for (const auto& extensions :
         {good + good, names_extension(name_entry("a.test") + name_entry("b.test")),
          names_extension(name_entry("a.test\n")), names_extension(name_entry("a\0.test"s)),
          good.substr(0, good.size() - 1), good + "\0"s}) {
        const auto found = scan_extensions(extensions);
        EXPECT_EQ(found.state, hello_state::not_tls) << ::testing::PrintToString(extensions);
        EXPECT_EQ(found.server_name, "");
    }
}

TEST(client_hello_test, a_damaged_body_is_decided_on_all_the_same) {
    const auto hello = real_hello();
    EXPECT_TRUE(rc::check([&] {
        auto damaged = hello;
        const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(4, hello.size()));
        damaged[place] = *rc::gen::arbitrary<char>();
        RC_ASSERT(scan_client_hello(in_records(damaged, 7)).state != hello_state::incomplete);
    }));
}

} // namespace
} // namespace culvert::test::hellos
