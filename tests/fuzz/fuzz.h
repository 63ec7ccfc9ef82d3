/* What the libFuzzer targets share. */
#pragma once

#include "gst/system/file.h"

#include <stdint.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory that can be opened by name. */
typedef struct {
    int fd;
    char path[32];
} Input;

static inline Input input_new(const void *data, size_t size)
{
    Input input = {memfd_create("input", MFD_CLOEXEC)};
    if (input.fd < 0 || !spf_write_at(input.fd, data, size, 0))
        g_error("cannot make a file in memory");
    g_snprintf(input.path, sizeof(input.path), "/proc/self/fd/%d", input.fd);
    return input;
}

static inline void input_clear(Input *input)
{
    close(input->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

/* Every failure must say why, and no success may. Clears the error and returns `ok`. */
static inline gboolean explained(gboolean ok, GError **error)
{
    g_assert(ok ? !*error : *error && *(*error)->message);
    g_clear_error(error);
    return ok;
}
