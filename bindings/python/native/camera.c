/* Camera frames and their geometry. */
#include "native.h"

/* From a shmgraph.camera.Lens. */
static int to_intrinsics(PyObject *tuple, void *out) {
    shmgraph_intrinsics *i = out;
    return PyArg_Parse(tuple, "(O&O&ddddO&dd)", to_u32, &i->width, to_u32, &i->height, &i->focal_x, &i->focal_y,
                       &i->centre_x, &i->centre_y, to_u32, &i->projection, &i->azimuth_sign, &i->azimuth_offset);
}

/* None, or (intrinsics, channels, time, pixels). Release `pixels` whatever happens. */
static int read_frame(PyObject *tuple, shmgraph_frame *frame, Py_buffer *pixels) {
    long long time;
    if (tuple == Py_None) return 1;
    if (!PyArg_ParseTuple(tuple, "O&ILy*", to_intrinsics, &frame->intrinsics, &frame->channels, &time, pixels))
        return 0;
    frame->time = time;
    frame->data = pixels->buf;
    frame->size = (size_t)pixels->len;
    return 1;
}

FUNCTION(publish_frames) {
    Object *camera;
    PyObject *color, *depth, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&OO", to_object, &camera, &color, &depth) || !is_on_graph(camera)) return NULL;
    shmgraph_frame frames[2] = {0};
    Py_buffer pixels[2] = {0};
    if (read_frame(color, &frames[0], &pixels[0]) && read_frame(depth, &frames[1], &pixels[1]))
        result = none_or_fail(
            BLOCKING(shmgraph_publish_frames(camera->scope->graph, camera->handle, color == Py_None ? NULL : &frames[0],
                                             depth == Py_None ? NULL : &frames[1])));
    PyBuffer_Release(&pixels[0]);
    PyBuffer_Release(&pixels[1]);
    return result;
}

FUNCTION(pin_frame) {
    Object *camera;
    int is_depth;
    shmgraph_frame frame;
    shmgraph_pin pin;
    if (!PyArg_ParseTuple(args, "O&p", to_object, &camera, &is_depth) || !is_on_graph(camera)) return NULL;
    uint32_t stream = is_depth ? SHMGRAPH_DEPTH : SHMGRAPH_COLOUR;
    shmgraph_status status =
        QUICK(camera->scope, shmgraph_pin_frame(camera->scope->graph, camera->handle, stream, &frame, &pin));
    if (status) return fail(status);
    const shmgraph_intrinsics *i = &frame.intrinsics;
    return Py_BuildValue("(IIddddIdd)IlN", i->width, i->height, i->focal_x, i->focal_y, i->centre_x, i->centre_y,
                         i->projection, i->azimuth_sign, i->azimuth_offset, frame.channels, frame.time,
                         pinned_memory(frame.data, frame.size, pin));
}

FUNCTION(point_cloud) {
    Object *camera, *dest = NULL;
    uint32_t step;
    if (!PyArg_ParseTuple(args, "O&O&|O&", to_object, &camera, to_u32, &step, to_object, &dest) || !is_on_graph(camera))
        return NULL;
    if (dest && !belongs(dest, camera->scope)) return NULL;
    shmgraph_buffer cloud = {0};
    shmgraph_status status =
        BLOCKING(shmgraph_point_cloud(camera->scope->graph, camera->handle, dest ? dest->handle : 0, step, &cloud));
    if (!status)
        return array_over(adopted_memory(&cloud, cloud.data, cloud.count * 3 * sizeof(float)), SHMGRAPH_FLOAT32S);
    fail(status);
    shmgraph_buffer_free(&cloud);
    return NULL;
}

/* Takes (intrinsics, input, output), in which rows of `from` doubles become rows of `to`. */
static PyObject *map_rows(PyObject *args, size_t from, size_t to,
                          shmgraph_status (*map)(const shmgraph_intrinsics *, const double *, size_t, double *)) {
    shmgraph_intrinsics intrinsics;
    Py_buffer input, output;
    if (!PyArg_ParseTuple(args, "O&y*w*", to_intrinsics, &intrinsics, &input, &output)) return NULL;
    size_t count = Py_MIN((size_t)input.len / from, (size_t)output.len / to) / sizeof(double);
    shmgraph_status status = RUN(input.len > LARGE_COPY, map(&intrinsics, input.buf, count, output.buf));
    PyBuffer_Release(&input);
    PyBuffer_Release(&output);
    return none_or_fail(status);
}

FUNCTION(project) { return map_rows(args, 3, 2, shmgraph_project); }

FUNCTION(rays) { return map_rows(args, 2, 3, shmgraph_rays); }

FUNCTION(region_depth) {
    shmgraph_intrinsics intrinsics;
    Py_buffer depth;
    int32_t box[4];
    double point[3];
    if (!PyArg_ParseTuple(args, "O&(iiii)y*", to_intrinsics, &intrinsics, &box[0], &box[1], &box[2], &box[3], &depth))
        return NULL;
    shmgraph_status status =
        BLOCKING(shmgraph_region_depth(&intrinsics, depth.buf, (size_t)depth.len / sizeof(float), box, point));
    PyObject *result = status ? fail(status) : array_of_doubles(point, 3, 0);
    PyBuffer_Release(&depth);
    return result;
}

PyMethodDef camera_functions[] = {EXPORT(publish_frames),
                                  EXPORT(pin_frame),
                                  EXPORT(point_cloud),
                                  EXPORT(project),
                                  EXPORT(rays),
                                  EXPORT(region_depth),
                                  {0}};
