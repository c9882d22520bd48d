bundled_plugin(SOURCES https.cpp)
