#include "io/sink.h"

#include "base/timings.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool blame(const Sink *sink, Error *error) {
    error->path = sink->label;
    return false;
}

bool sink_open(Sink *sink, Error *error) {
    return !sink->ops || sink->ops->open(sink, error) || blame(sink, error);
}

bool sink_write(Sink *sink, const void *bytes, size_t size, Error *error) {
    if (!sink->ops)
        return buffer_append(&sink->memory, bytes, size, error);
    double start = now_ms();
    for (size_t done = 0; done < size;) {
        ssize_t count = write(sink->fd, (const uint8_t *)bytes + done, size - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            error_set_errno(error, "cannot write");
            return blame(sink, error);
        }
    }
    sink->write_ms += now_ms() - start;
    return true;
}

bool sink_commit(Sink *sink, Error *error) {
    double start = now_ms();
    if (sink->ops && !sink->ops->commit(sink, error))
        return blame(sink, error);
    sink->write_ms += now_ms() - start;
    return true;
}

void sink_close(Sink *sink) {
    if (sink->ops)
        sink->ops->close(sink);
    buffer_free(&sink->memory);
}
