#ifdef FEMPINN_CATCH2_V3
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

// NOLINTNEXTLINE(bugprone-exception-escape): to end with the exception's message is a failed test.
int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
