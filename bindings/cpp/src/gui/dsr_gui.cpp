#include "dsr/gui/dsr_gui.h"

#include "core/c_interface.h"

namespace DSR {
namespace {

struct ViewNames {
    DSRViewer::view type;
    const char* title;
    const char* in_web_viewer;
};

constexpr ViewNames views[] = {
    {DSRViewer::scene, "2D", nullptr},
    {DSRViewer::graph, "Graph", "graph"},
    {DSRViewer::tree, "Tree", "tree"},
    {DSRViewer::osg, "3D", "3d"},
};

constexpr int web_viewer_exit_wait_ms = 1000;

} // namespace

DSRViewer::DSRViewer(QMainWindow* window, std::shared_ptr<DSRGraph> G, int options, view main)
    : graph_(std::move(G)), window_(window) {
    if (!window || !graph_)
        throw std::invalid_argument("DSRViewer needs a window and a graph");

    menu_ = window->menuBar()->addMenu(tr("&View"));
    for (const ViewNames& names : views) {
        const auto open = [this, &names] { open_web_viewer(names.in_web_viewer); };
        if (names.type != scene)
            connect(menu_->addAction(tr("%1 in the web viewer").arg(names.title)), &QAction::triggered, this, open);
    }
    menu_->addSeparator();

    if (main != none) {
        options |= main;
        // The other views are only buttons.
        if (options & scene)
            main = scene;
    }
    for (const ViewNames& names : views) {
        if (!(options & names.type))
            continue;
        QWidget* widget = names.type == scene ? new QScene2dViewer(graph_) : new_web_viewer_button(names.in_web_viewer);
        if (names.type == main) {
            window->setCentralWidget(widget);
            widgets_[names.title] = widget;
        } else {
            add_custom_widget_to_dock(names.title, widget);
        }
    }
    // Docks share their place as tabs, and the scene has more to show than a button has.
    if (QWidget* drawing = get_widget(scene); drawing && main != scene)
        drawing->parentWidget()->raise();

    connect(&web_viewer_, &QProcess::readyReadStandardOutput, this, &DSRViewer::open_browser);
    connect(&web_viewer_, &QProcess::errorOccurred, this,
            [this] { show_status(tr("Cannot run shmgraph view: %1").arg(web_viewer_.errorString())); });
    connect(&web_viewer_, qOverload<int, QProcess::ExitStatus>(&QProcess::finished), this, [this] {
        show_status(tr("shmgraph view has ended. %1").arg(QString::fromUtf8(web_viewer_.readAllStandardError())));
    });
}

DSRViewer::~DSRViewer() {
    web_viewer_.disconnect(this);
    web_viewer_.terminate();
    web_viewer_.waitForFinished(web_viewer_exit_wait_ms);
}

void DSRViewer::add_custom_widget_to_dock(const QString& name, QWidget* widget) {
    if (!window_ || !widget)
        return;
    auto* dock = new QDockWidget(name, window_);
    dock->setObjectName(name);
    dock->setWidget(widget);
    window_->addDockWidget(Qt::RightDockWidgetArea, dock);
    if (last_dock_)
        window_->tabifyDockWidget(last_dock_, dock);
    dock->show();
    dock->raise();
    if (menu_)
        menu_->addAction(dock->toggleViewAction());
    last_dock_ = dock;
    widgets_[name] = widget;
}

void DSRViewer::set_external_hz(float hz) {
    if (!window_)
        return;
    if (!rate_) {
        rate_ = new QLabel;
        window_->statusBar()->addPermanentWidget(rate_);
    }
    rate_->setText(tr("%1 Hz").arg(hz, 0, 'f', 1));
}

QWidget* DSRViewer::get_widget(view type) const {
    const auto names = std::ranges::find(views, type, &ViewNames::type);
    return names == std::end(views) ? nullptr : get_widget(names->title);
}

QWidget* DSRViewer::get_widget(const QString& name) const {
    const auto found = widgets_.find(name);
    return found == widgets_.end() ? nullptr : found->second.data();
}

QWidget* DSRViewer::new_web_viewer_button(const char* web_view) {
    auto* button = new QPushButton(tr("Open in the web viewer"));
    connect(button, &QPushButton::clicked, this, [this, web_view] { open_web_viewer(web_view); });
    return button;
}

void DSRViewer::start_web_viewer() {
    detail::Buffer texts;
    shmgraph_identity identity;
    if (shmgraph_identify(graph_->shmgraph_handle(), &texts, &identity) != SHMGRAPH_OK)
        return show_status(shmgraph_last_error());
    // With --exit-on-eof the server goes with this process, however that ends.
    web_viewer_.start("shmgraph", {"view", "--graph", identity.name, "--dir", QFileInfo(identity.path).path(),
                                   "--listen", "127.0.0.1:0", "--json", "--exit-on-eof"});
    // Qt may just have installed a handler of SIGCHLD.
    shmgraph_adopt_signal_handlers();
}

/// The server answers each view's name with an address that works once, since a command line is no secret.
void DSRViewer::open_web_viewer(const char* web_view) {
    if (web_viewer_.state() == QProcess::NotRunning)
        start_web_viewer();
    if (web_viewer_.state() != QProcess::NotRunning)
        web_viewer_.write(QByteArray(web_view) + '\n');
}

void DSRViewer::open_browser() {
    while (web_viewer_.canReadLine()) {
        const QString address = QJsonDocument::fromJson(web_viewer_.readLine()).object().value("open").toString();
        if (!address.isEmpty() && !QDesktopServices::openUrl(QUrl(address)))
            show_status(tr("No browser could be started. Run shmgraph view, and open the address that it prints."));
    }
}

void DSRViewer::show_status(const QString& text) {
    if (window_)
        window_->statusBar()->showMessage(text.simplified());
}

} // namespace DSR
