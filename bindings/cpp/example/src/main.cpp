#include "specificworker.h"

#include <csignal>

namespace {

std::atomic<bool> interrupted = false;

ParameterList read_config(const QString& path) {
    if (!QFileInfo(path).isReadable())
        throw std::runtime_error("cannot read " + path.toStdString());
    const QSettings config(path, QSettings::IniFormat);
    ParameterList params;
    for (const QString& key : config.allKeys())
        params[key.toStdString()] = config.value(key).toString().toStdString();
    return params;
}

} // namespace

int main(int argc, char* argv[]) {
    QApplication application(argc, argv);
    for (const int number : {SIGINT, SIGTERM})
        std::signal(number, [](int) { interrupted = true; });
    QTimer signal_watcher;
    QObject::connect(&signal_watcher, &QTimer::timeout, [] {
        if (interrupted)
            QApplication::quit();
    });
    signal_watcher.start(100);

    try {
        const ParameterList params = read_config(application.arguments().value(1, "etc/config"));
        SpecificWorker worker;
        worker.setParams(params);
        worker.initialize(std::stoi(params.at("period")));
        return QApplication::exec();
    } catch (const std::exception& error) {
        std::cerr << "observer: " << error.what() << '\n';
        return 1;
    }
}
