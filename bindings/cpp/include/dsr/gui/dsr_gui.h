#pragma once

#include "dsr/api/dsr_api.h"
#include "dsr/gui/viewers/qscene_2d_viewer/qscene_2d_viewer.h"

#include <QtWidgets>

namespace DSR {

/// Fills an agent's main window with the 2D scene, the agent's own docks and a View menu. The graph, tree and 3D
/// views are in the web viewer, which the menu opens.
class DSRViewer : public QObject {
    Q_OBJECT

public:
    enum view { none = -1, graph = 1, osg = 2, scene = 4, tree = 8 };

    /// options is an OR of views, which become docks. With a main view, the window's central widget is replaced: by the
    /// scene if there is one.
    DSRViewer(QMainWindow* window, std::shared_ptr<DSRGraph> G, int options, view main = none);
    ~DSRViewer() override;

    /// The window takes ownership of the widget.
    void add_custom_widget_to_dock(const QString& name, QWidget* widget);

    /// Shows the rate of the agent's own loop in the status bar.
    void set_external_hz(float hz);

    /// For scene a QScene2dViewer, for the other views a button that opens the web viewer. Null if it was not asked
    /// for.
    QWidget* get_widget(view type) const;

    /// The widget of a dock, or of the view called "2D", "Graph", "3D" or "Tree". Null if there is none.
    QWidget* get_widget(const QString& name) const;

private:
    QWidget* new_web_viewer_button(const char* web_view);
    void open_web_viewer(const char* web_view);
    void start_web_viewer();
    void open_browser();
    void show_status(const QString& text);

    std::shared_ptr<DSRGraph> graph_;
    // The window owns these, and may be destroyed first.
    QPointer<QMainWindow> window_;
    QPointer<QMenu> menu_;
    QPointer<QDockWidget> last_dock_;
    QPointer<QLabel> rate_;
    std::map<QString, QPointer<QWidget>> widgets_;

    QProcess web_viewer_;
};

} // namespace DSR
