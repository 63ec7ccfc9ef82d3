#include "kernels/cuda/search.h"

#include <algorithm>
#include <cstdlib>
#include <cufft.h>
#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <vector>

namespace spf
{
namespace
{

using Folders = std::vector<std::string>;

/* The few functions that are used here are the same in all of these. */
constexpr struct {
    int major, least_driver;
    const char *in_wheel;
} RELEASES[] = {
    {12, 13000, "/nvidia/cu13/lib"},
    {11, 12000, "/nvidia/cufft/lib"},
    {10, 11000, "/nvidia/cufft/lib"},
};

std::string variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value ? value : "";
}

/* Code is never loaded from wherever the process happens to stand. */
void add(Folders *folders, const std::string &folder)
{
    if (folder[0] == '/' && !std::count(folders->begin(), folders->end(), folder))
        folders->push_back(folder);
}

/* In Python, numpy's or our own libraries show where the interpreter's packages are. */
int add_packages_around(dl_phdr_info *library, size_t, void *folders)
{
    const std::string path = library->dlpi_name ? library->dlpi_name : "";
    for (const std::string name : {"/site-packages/", "/dist-packages/"})
        if (const size_t at = path.rfind(name); at != std::string::npos)
            add((Folders *)folders, path.substr(0, at + name.size() - 1));
    return 0;
}

void add_packages_under(Folders *folders, const std::string &prefix)
{
    std::string pattern;
    for (const char letter : prefix)
        pattern += letter == '/' ? std::string("/") : std::string("\\") + letter;
    glob_t found = {};
    if (glob((pattern + "/lib/python3*/site-packages").c_str(), 0, nullptr, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            add(folders, found.gl_pathv[i]);
    globfree(&found);
}

Folders package_folders()
{
    Folders folders;
    dl_iterate_phdr(add_packages_around, &folders);
    const std::string path = variable("PYTHONPATH");
    for (size_t start = 0, end; start < path.size(); start = end + 1) {
        end = std::min(path.find(':', start), path.size());
        add(&folders, path.substr(start, end - start));
    }
    for (const char *name : {"VIRTUAL_ENV", "CONDA_PREFIX"})
        if (!variable(name).empty())
            add_packages_under(&folders, variable(name));
    if (!variable("HOME").empty())
        add_packages_under(&folders, variable("HOME") + "/.local");
    return folders;
}

/* The dynamic linker knows its path and what is loaded already. Then come the toolkit and wheels.
 */
void *open_release(int major, const char *in_wheel, std::string *reason)
{
    const std::string name = "libcufft.so." + std::to_string(major);
    if (void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL))
        return library;
    if (reason->empty())
        *reason = dlerror();

    const std::string home = variable("CUDA_HOME");
    const std::string toolkit = home.empty() ? "/usr/local/cuda" : home;
    Folders folders = {toolkit + "/lib64", toolkit + "/lib"};
    for (const std::string &packages : package_folders())
        folders.push_back(packages + in_wheel);
    for (const std::string &folder : folders)
        if (void *library = dlopen((folder + "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL))
            return library;
    return nullptr;
}

} // namespace

void *find_cufft(int driver_version, std::string *reason)
{
    const char *own_wheel = RELEASES[0].in_wheel;
    for (const auto &release : RELEASES)
        if (release.major == CUFFT_VER_MAJOR)
            own_wheel = release.in_wheel;
    void *library = open_release(CUFFT_VER_MAJOR, own_wheel, reason);
    for (const auto &release : RELEASES)
        if (!library && release.major != CUFFT_VER_MAJOR && driver_version >= release.least_driver)
            library = open_release(release.major, release.in_wheel, reason);
    return library;
}

} // namespace spf
