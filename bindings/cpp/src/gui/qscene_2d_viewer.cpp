#include "dsr/gui/viewers/qscene_2d_viewer/qscene_2d_viewer.h"

namespace DSR {
namespace {

constexpr int shortest_refresh_period_ms = 100;
/// The thread is the agent's, so a large graph is looked at less often.
constexpr int idle_time_per_refresh_time = 20;
constexpr int dot_radius_pixels = 4;
constexpr int axis_length_pixels = 24;
constexpr double zoom_per_wheel_step = 1.2;
const QTransform y_up = QTransform::fromScale(1, -1);

/// Graphs written by other programs may give a name any type, and painting must not throw.
template <typename T>
const T* find_value(const Node& node, const std::string& name) {
    const Attribute* attribute = attributes_of(node).find(name);
    return attribute ? std::get_if<T>(&attribute->value()) : nullptr;
}

double extent(const Node& node, const std::string& name) {
    if (const auto* whole = find_value<int32_t>(node, name))
        return *whole;
    const auto* metres = find_value<float>(node, name + "_m");
    return metres ? *metres : 0;
}

QPointF from_above(const Mat::RTMat& pose, const Mat::Vector3d& point) {
    const Mat::Vector3d placed = pose * point;
    return {placed.x(), placed.y()};
}

/// The six faces of the node's box, which together cover its shadow however it is turned.
std::vector<QPolygonF> box_faces(const Node& node, const Mat::RTMat& pose) {
    Mat::Vector3d size(extent(node, "width"), extent(node, "height"), extent(node, "depth"));
    // Sizes in metres come from later agents, whose height is along Z.
    if (!find_value<int32_t>(node, "width"))
        std::swap(size.y(), size.z());
    std::vector<QPolygonF> faces;
    if (size.isZero())
        return faces;
    for (int normal = 0; normal < 3; normal++) {
        for (const double side : {-0.5, 0.5}) {
            QPolygonF& face = faces.emplace_back();
            for (const auto& [a, b] : {std::pair{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}}) {
                Mat::Vector3d corner;
                corner[normal] = side;
                corner[(normal + 1) % 3] = a;
                corner[(normal + 2) % 3] = b;
                face << from_above(pose, corner.cwiseProduct(size));
            }
        }
    }
    return faces;
}

/// Angles run from the sensor's Y axis towards its X axis.
QPolygonF laser_scan(const Node& node, const Mat::RTMat& pose) {
    const auto* angles = find_value<std::vector<float>>(node, "laser_angles");
    const auto* distances = find_value<std::vector<float>>(node, "laser_dists");
    QPolygonF scan;
    if (!angles || !distances)
        return scan;
    scan << from_above(pose, Mat::Vector3d::Zero());
    for (size_t i = 0; i < std::min(angles->size(), distances->size()); i++) {
        const double angle = (*angles)[i], distance = (*distances)[i];
        if (std::isfinite(angle) && std::isfinite(distance))
            scan << from_above(pose, {distance * std::sin(angle), distance * std::cos(angle), 0});
    }
    return scan;
}

QColor color_of(const Node& node) {
    const auto* name = find_value<std::string>(node, "color");
    const QColor color = name ? QColor(QString::fromStdString(*name)) : QColor();
    return color.isValid() ? color : QColor(Qt::gray);
}

/// Until 2024 DSR called it world.
std::optional<std::string> root_name(const DSRGraph& graph) {
    for (const char* name : {"root", "world"}) {
        if (graph.get_id_from_name(name))
            return name;
    }
    return std::nullopt;
}

double area_of(const QRectF& bounds) { return bounds.width() * bounds.height(); }

} // namespace

struct QScene2dViewer::Figure {
    uint64_t node_id;
    QColor color;
    QPointF origin, x_axis, y_axis;
    std::vector<QPolygonF> faces; ///< Empty for a node with no size, which is a dot.
    QPolygonF scan;
    QRectF bounds;
};

QScene2dViewer::QScene2dViewer(std::shared_ptr<DSRGraph> G, QWidget* parent)
    : QGraphicsView(parent), graph_(std::move(G)) {
    if (!graph_)
        throw std::invalid_argument("QScene2dViewer needs a graph");
    setScene(&scene);
    // Room to pan over a kilometre in millimetres.
    scene.setSceneRect(-1e6, -1e6, 2e6, 2e6);
    scene.setItemIndexMethod(QGraphicsScene::NoIndex);
    setTransform(y_up);
    setRenderHint(QPainter::Antialiasing);
    setDragMode(ScrollHandDrag);
    setTransformationAnchor(AnchorUnderMouse);
    setResizeAnchor(AnchorViewCenter);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumSize(200, 200);
    connect(&refresh_timer_, &QTimer::timeout, this, &QScene2dViewer::refresh);
}

QScene2dViewer::~QScene2dViewer() = default;

void QScene2dViewer::set_draw_laser(bool draw) {
    draw_laser_ = draw;
    viewport()->update();
}

void QScene2dViewer::set_draw_axis(bool draw) {
    draw_axis_ = draw;
    viewport()->update();
}

void QScene2dViewer::refresh() {
    QElapsedTimer spent;
    spent.start();
    figures_.clear();
    try {
        if (const auto root = root_name(*graph_)) {
            InnerEigenAPI frames(graph_.get());
            for (const Node& node : graph_->get_nodes()) {
                const auto pose = frames.get_transformation_matrix(*root, node.name());
                if (!pose)
                    continue;
                const QPointF origin = from_above(*pose, Mat::Vector3d::Zero());
                Figure figure{node.id(),
                              color_of(node),
                              origin,
                              from_above(*pose, Mat::Vector3d::UnitX()) - origin,
                              from_above(*pose, Mat::Vector3d::UnitY()) - origin,
                              box_faces(node, *pose),
                              laser_scan(node, *pose),
                              {}};
                QPolygonF outline;
                outline << origin;
                for (const QPolygonF& face : figure.faces)
                    outline << face;
                figure.bounds = outline.boundingRect();
                figures_.push_back(std::move(figure));
            }
        }
        setStatusTip({});
    } catch (const std::runtime_error& error) {
        // An exception must not cross Qt's event loop.
        setStatusTip(QString::fromUtf8(error.what()));
    }
    std::ranges::stable_sort(figures_, std::greater{}, [](const Figure& figure) { return area_of(figure.bounds); });
    fit_once();
    viewport()->update();
    refresh_timer_.start(std::max(shortest_refresh_period_ms, int(spent.elapsed()) * idle_time_per_refresh_time));
}

/// Graphs come in millimetres and in metres, so no fixed scale suits all. A scale that the agent has set stays.
void QScene2dViewer::fit_once() {
    QPolygonF corners;
    for (const Figure& figure : figures_)
        corners << figure.bounds.topLeft() << figure.bounds.bottomRight();
    const QRectF all = corners.boundingRect();
    const double margin = std::max(all.width(), all.height()) / 10;
    if (fitted_ || margin == 0 || transform() != y_up)
        return;
    fitInView(all.adjusted(-margin, -margin, margin, margin), Qt::KeepAspectRatio);
    fitted_ = true;
}

void QScene2dViewer::drawBackground(QPainter* painter, const QRectF& area) {
    QGraphicsView::drawBackground(painter, area);
    const double pixel = 1 / std::sqrt(std::abs(transform().determinant()));
    painter->save();
    for (const Figure& figure : figures_) {
        painter->setPen(QPen(figure.color, 0));
        painter->setBrush(figure.color);
        for (const QPolygonF& face : figure.faces)
            painter->drawPolygon(face);
        if (figure.faces.empty())
            painter->drawEllipse(figure.origin, dot_radius_pixels * pixel, dot_radius_pixels * pixel);
    }
    for (const Figure& figure : figures_) {
        if (draw_laser_) {
            painter->setPen(Qt::NoPen);
            painter->setBrush(QColor(255, 105, 180, 90));
            painter->drawPolygon(figure.scan);
        }
        if (draw_axis_) {
            painter->setPen(QPen(Qt::red, 2 * pixel));
            painter->drawLine(figure.origin, figure.origin + figure.x_axis * axis_length_pixels * pixel);
            painter->setPen(QPen(Qt::green, 2 * pixel));
            painter->drawLine(figure.origin, figure.origin + figure.y_axis * axis_length_pixels * pixel);
        }
    }
    painter->restore();
}

uint64_t QScene2dViewer::node_at(QPoint pixel) const {
    const QPointF position = mapToScene(pixel);
    const auto covers = [&](const QPolygonF& face) { return face.containsPoint(position, Qt::OddEvenFill); };
    for (auto figure = figures_.rbegin(); figure != figures_.rend(); ++figure) {
        const bool on_dot =
            figure->faces.empty() && QLineF(mapFromScene(figure->origin), pixel).length() <= dot_radius_pixels;
        if (on_dot || std::ranges::any_of(figure->faces, covers))
            return figure->node_id;
    }
    return 0;
}

void QScene2dViewer::mousePressEvent(QMouseEvent* event) {
    QGraphicsView::mousePressEvent(event);
    const QPointF position = mapToScene(event->pos());
    if (event->button() == Qt::LeftButton)
        Q_EMIT mouse_left_click(position);
    else if (event->button() == Qt::RightButton)
        Q_EMIT mouse_right_click(qRound(position.x()), qRound(position.y()), node_at(event->pos()));
}

void QScene2dViewer::wheelEvent(QWheelEvent* event) {
    const double zoom =
        std::pow(zoom_per_wheel_step, event->angleDelta().y() / double{QWheelEvent::DefaultDeltasPerStep});
    scale(zoom, zoom);
}

// Looking ten times a second while visible costs less than a redraw for each of a robot's many changes.
void QScene2dViewer::showEvent(QShowEvent* event) {
    QGraphicsView::showEvent(event);
    refresh();
}

void QScene2dViewer::hideEvent(QHideEvent* event) {
    QGraphicsView::hideEvent(event);
    refresh_timer_.stop();
}

} // namespace DSR
