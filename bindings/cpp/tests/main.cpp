#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <QApplication>
#include <sanitizer/lsan_interface.h>

// Qt's font libraries keep their caches to the end.
extern "C" const char* __lsan_default_suppressions() { return "leak:libfontconfig\n"; }

int main(int argc, char** argv) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    // Qt 5 never frees its offscreen screen.
    __lsan_disable();
    QApplication application(argc, argv);
    __lsan_enable();
    return doctest::Context(argc, argv).run();
}
