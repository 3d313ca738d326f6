#include "support.h"

#include <QNetworkAccessManager>
#include <QNetworkProxy>
#include <QNetworkReply>
#include <QTest>
#include <dsr/gui/dsr_gui.h>

TEST_SUITE_BEGIN("viewer");

/// Stands in for the desktop's browser.
class Browser : public QObject {
    Q_OBJECT

public:
    Browser() { QDesktopServices::setUrlHandler("http", this, "open"); }
    ~Browser() override { QDesktopServices::unsetUrlHandler("http"); }

    /// The address of the page that a link leads to.
    static QString follow(const QUrl& link) {
        REQUIRE(link.host() == "127.0.0.1");
        QNetworkAccessManager network;
        network.setProxy(QNetworkProxy::NoProxy);
        network.setRedirectPolicy(QNetworkRequest::ManualRedirectPolicy);
        QNetworkReply* reply = network.get(QNetworkRequest(link));
        REQUIRE(eventually([&] { return reply->isFinished(); }));
        return reply->rawHeader("Location");
    }

    std::vector<QUrl> opened;

public slots:
    void open(const QUrl& url) { opened.push_back(url); }
};

namespace {

using View = DSR::DSRViewer::view;

static_assert(View::none == -1 && View::graph == 1 && View::osg == 2 && View::scene == 4 && View::tree == 8);

struct Window : World {
    Window() {
        window.resize(900, 700);
        window.show();
        REQUIRE(QTest::qWaitForWindowExposed(&window));
    }

    QColor color_at(QPointF position) const {
        return scene->viewport()->grab().toImage().pixelColor(scene->mapFromScene(position));
    }

    void choose(const QString& entry) {
        for (QAction* action : window.findChildren<QAction*>()) {
            if (action->text() == entry)
                return action->trigger();
        }
        FAIL("the menu lacks the entry");
    }

    QMainWindow window;
    std::unique_ptr<DSR::DSRViewer> viewer =
        std::make_unique<DSR::DSRViewer>(&window, G, View::tree | View::scene, View::graph);
    DSR::QScene2dViewer* scene = qobject_cast<DSR::QScene2dViewer*>(viewer->get_widget(View::scene));
};

const QPointF on_table(-1000, 1000), on_floor(0, 700);

} // namespace

TEST_CASE_FIXTURE(Window, "the window has the views that were asked for, and the agent's docks") {
    CHECK(window.centralWidget() == scene);
    CHECK(viewer->get_widget("2D") == scene);
    CHECK(viewer->get_widget(View::tree));
    CHECK(viewer->get_widget(View::graph));
    CHECK_FALSE(viewer->get_widget(View::osg));
    CHECK_FALSE(viewer->get_widget("nothing"));

    auto* custom = new QLabel("hello");
    viewer->add_custom_widget_to_dock("Controls", custom);
    CHECK(viewer->get_widget("Controls") == custom);
    CHECK(qobject_cast<QDockWidget*>(custom->parentWidget())->windowTitle() == "Controls");
    CHECK(eventually([&] { return custom->isVisible(); }));

    viewer->set_external_hz(9.96F);
    CHECK(window.statusBar()->findChild<QLabel*>()->text() == "10.0 Hz");
}

TEST_CASE_FIXTURE(World, "the viewer, its window and a widget that is a member go in any order") {
    auto window = std::make_unique<QMainWindow>();
    DSR::DSRViewer viewer(window.get(), G, View::scene);
    {
        QWidget member;
        viewer.add_custom_widget_to_dock("Member", &member);
    }
    CHECK_FALSE(viewer.get_widget("Member"));
    CHECK(viewer.get_widget(View::scene));
    window.reset();
    viewer.set_external_hz(1);
    CHECK_FALSE(viewer.get_widget(View::scene));
}

TEST_CASE_FIXTURE(Window, "the scene follows the graph, under what the agent draws") {
    CHECK(color_at(on_table) == Qt::green);
    other->get_rt_api()->insert_or_assign_edge_RT(node(room_id), table_id, {-1000, 700, 0}, {0, 0, 0});
    CHECK(eventually([&] { return color_at(on_floor) == Qt::green; }));
    CHECK(color_at(on_table) != Qt::green);

    scene->scene.addRect(-50, 650, 100, 100, QPen(), Qt::red);
    CHECK(color_at(on_floor) == Qt::red);
    scene->scene.clear();
    CHECK(color_at(on_floor) == Qt::green);
}

TEST_CASE_FIXTURE(Window, "the scene of an old graph hangs from world") {
    REQUIRE(other->delete_node(root_id));
    REQUIRE(eventually([&] { return color_at(on_table) != Qt::green; }));
    const uint64_t world = other->insert_node(Node::create<root_node_type>("world")).value();
    REQUIRE(other->get_rt_api()->insert_or_assign_edge_RT_static(world, room_id, {1000, 0, 0}, {0, 0, 0}));
    CHECK(eventually([&] { return color_at(on_table) == Qt::green; }));
}

TEST_CASE_FIXTURE(Window, "laser scans and axes are drawn on request") {
    const QColor floor = color_at(on_floor);
    write<laser_angles_att>(*other, root_id, Floats{-0.2F, 0.2F});
    write<laser_dists_att>(*other, root_id, Floats{900, 900});
    scene->set_draw_laser(true);
    CHECK(eventually([&] { return color_at(on_floor) != floor; }));
    scene->set_draw_laser(false);
    CHECK(color_at(on_floor) == floor);

    const QImage without = scene->viewport()->grab().toImage();
    scene->set_draw_axis(true);
    CHECK(scene->viewport()->grab().toImage() != without);
}

TEST_CASE_FIXTURE(Window, "clicks are told in the scene's coordinates") {
    QPointF left, right;
    uint64_t clicked = no_id;
    QObject::connect(scene, &DSR::QScene2dViewer::mouse_left_click, [&](QPointF position) { left = position; });
    QObject::connect(scene, &DSR::QScene2dViewer::mouse_right_click, [&](int x, int y, std::uint64_t id) {
        right = QPointF(x, y);
        clicked = id;
    });

    QTest::mouseClick(scene->viewport(), Qt::LeftButton, {}, scene->mapFromScene(on_floor));
    CHECK(QLineF(left, on_floor).length() < 20);
    QTest::mouseClick(scene->viewport(), Qt::RightButton, {}, scene->mapFromScene(on_table));
    CHECK(QLineF(right, on_table).length() < 20);
    CHECK(clicked == table_id);
    QTest::mouseClick(scene->viewport(), Qt::RightButton, {}, scene->mapFromScene(on_floor));
    CHECK(clicked == 0);
}

TEST_CASE_FIXTURE(Window, "the menu opens the web viewer on this graph, which ends with the viewer") {
    Browser browser;
    choose("Tree in the web viewer");
    choose("3D in the web viewer");
    REQUIRE(eventually([&] { return browser.opened.size() == 2; }));
    CHECK(Browser::follow(browser.opened[0]).contains("view=tree"));
    CHECK(Browser::follow(browser.opened[1]).contains("view=3d"));
    CHECK(G->get_connected_agents().size() == 2);

    viewer.reset();
    CHECK(eventually([&] { return G->get_connected_agents().size() == 1; }));
}

TEST_CASE_FIXTURE(Window, "the status bar tells if the shmgraph command is missing") {
    const auto restore = qScopeGuard([path = qgetenv("PATH")] { qputenv("PATH", path); });
    qputenv("PATH", folder.path().toUtf8());
    choose("Graph in the web viewer");
    CHECK(eventually([&] { return window.statusBar()->currentMessage().contains("Cannot run shmgraph view"); }));
}

#include "viewer_test.moc"
