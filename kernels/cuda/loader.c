/* Finds and opens the module, once. */
#include "kernels/cuda/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const SpfCudaModule *module;
static SpfCudaInfo known;

/* The folder of the library or program that holds this code. */
static bool own_folder(char folder[PATH_MAX])
{
    Dl_info self;
    const bool named = dladdr(&known, &self) && strchr(self.dli_fname, '/');
    if (!realpath(named ? self.dli_fname : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* An installed program holds this code too. For its folder, gives that of the libraries. */
static void go_to_libraries(char folder[PATH_MAX])
{
    const char *programs = SPF_BINDIR[0] == '/' ? SPF_BINDIR : "/" SPF_BINDIR;
    const size_t length = strlen(folder), ending = strlen(programs);
    if (length < ending || strcmp(folder + length - ending, programs) != 0)
        return;
    if (SPF_LIBDIR[0] == '/')
        snprintf(folder, PATH_MAX, "%s", SPF_LIBDIR);
    else
        snprintf(folder + length - ending, PATH_MAX - (length - ending), "/%s", SPF_LIBDIR);
}

static bool is_at(char path[PATH_MAX], const char *folder, const char *place)
{
    return snprintf(path, PATH_MAX, "%s/%s" SPF_CUDA_MODULE_FILE, folder, place) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static bool find(char path[PATH_MAX], SpfKernelError *error)
{
    char folder[PATH_MAX];
    if (!SPF_CUDA_BUILT)
        return spf_fail(error, "this speechfeat was built without CUDA; install the CUDA Toolkit "
                               "and build it again with -Dcuda=enabled");
    if (!own_folder(folder))
        return spf_fail(error, "cannot tell where speechfeat is installed; set "
                               "SPEECHFEAT_CUDA_MODULE to the path of " SPF_CUDA_MODULE_FILE);

    go_to_libraries(folder);

    /* Only a build tree, where the library lies in gst/, is searched outside that folder. */
    const char *name = strrchr(folder, '/');
    const bool build_tree = name && !strcmp(name, "/gst");
    return is_at(path, folder, "speechfeat/") || is_at(path, folder, "") ||
           (build_tree && is_at(path, folder, "../kernels/cuda/")) ||
           spf_fail(error,
                    SPF_CUDA_MODULE_FILE " is not in %s/speechfeat; install speechfeat again, or "
                                         "set SPEECHFEAT_CUDA_MODULE to its path",
                    folder);
}

static bool open_module(const char *path, SpfKernelError *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return spf_fail(error,
                        "cannot open the CUDA module: %s; check SPEECHFEAT_CUDA_MODULE, or install "
                        "speechfeat again",
                        dlerror());
    const SpfCudaModule *exports = dlsym(library, SPF_CUDA_MODULE_SYMBOL);
    if (!exports || strcmp(exports->version, SPF_CUDA_VERSION) != 0)
        return spf_fail(error,
                        "%s is not the CUDA module of speechfeat " SPF_CUDA_VERSION
                        "; check SPEECHFEAT_CUDA_MODULE, or install speechfeat again",
                        path);
    module = exports;
    return true;
}

static void load(void)
{
    const char *chosen = secure_getenv("SPEECHFEAT_CUDA_MODULE");
    char path[PATH_MAX];
    SpfKernelError error;
    if (chosen && *chosen ? open_module(chosen, &error)
                          : find(path, &error) && open_module(path, &error))
        module->info(&known);
    else
        snprintf(known.problem, sizeof(known.problem), "%s", error.message);
    known.built = SPF_CUDA_BUILT || module;
}

const SpfCudaModule *spf_cuda_module(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return module;
}

void spf_cuda_info(SpfCudaInfo *info)
{
    spf_cuda_module();
    *info = known;
}

bool spf_cuda_cufft(int *version, SpfKernelError *error)
{
    *version = 0;
    if (!spf_cuda_module())
        return spf_fail(error, "%s", known.problem);
    return module->cufft(version, error);
}

const char *spf_cuda_model(SpfBackend *backend)
{
    return spf_cuda_module()->model(backend);
}

bool spf_cuda_needs_cufft(const SpfPlan *plan)
{
    return spf_cuda_module()->cufft_size(plan) > 0;
}

bool spf_cuda_upload(SpfBackend *backend, void *memory, const void *host, size_t bytes,
                     SpfKernelError *error)
{
    return spf_cuda_module()->upload(backend, memory, host, bytes, error);
}

void spf_cuda_expect_batches(SpfBackend *backend, int change)
{
    spf_cuda_module()->expect_batches(backend, change);
}

bool spf_cuda_lend(SpfBackend *backend, size_t bytes, void **memory, SpfKernelError *error)
{
    return spf_cuda_module()->lend(backend, bytes, memory, error);
}

bool spf_cuda_recall(SpfBackend *backend, bool needed, SpfKernelError *error)
{
    return spf_cuda_module()->recall(backend, needed, error);
}
