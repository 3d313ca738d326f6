#pragma once

#include "dsr/api/dsr_api.h"

#include <QtWidgets>

namespace DSR {

/// The graph seen from above, in the root's frame: X to the right and Y up. The wheel zooms and dragging pans.
class QScene2dViewer : public QGraphicsView {
    Q_OBJECT

public:
    explicit QScene2dViewer(std::shared_ptr<DSRGraph> G, QWidget* parent = nullptr);
    ~QScene2dViewer() override;

    void set_draw_laser(bool draw);
    void set_draw_axis(bool draw);

    /// Holds only the agent's items, so the agent may clear it. The nodes are painted behind them.
    QGraphicsScene scene;

Q_SIGNALS:
    /// node_id is that of the smallest node under the pointer, or 0.
    void mouse_right_click(int x, int y, uint64_t node_id);
    void mouse_left_click(QPointF position);

protected:
    void drawBackground(QPainter* painter, const QRectF& area) override;
    void mousePressEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Figure;

    void refresh();
    void fit_once();
    uint64_t node_at(QPoint pixel) const;

    std::shared_ptr<DSRGraph> graph_;
    std::vector<Figure> figures_; ///< Largest first, which is the order of painting.
    QTimer refresh_timer_;
    bool draw_laser_ = false;
    bool draw_axis_ = false;
    bool fitted_ = false;
};

} // namespace DSR
