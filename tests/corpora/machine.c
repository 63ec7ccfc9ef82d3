/* Prints what the library finds out about a machine, which test_machine.py lays out in folders.
 *
 *   machine quota ROOT | disk USUAL OTHER | temporary | cuda */
#include "gst/system/cores.h"
#include "gst/system/file.h"
#include "kernels/cuda/module.h"

static void print_temporary_folder(void)
{
    g_auto(SpfFd) fd = spf_open_temporary(NULL);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    puts(folder);
}

static void print_cuda_module(void)
{
    SpfCudaInfo info;
    spf_cuda_info(&info);
    puts(spf_cuda_module() ? "found" : info.problem);
}

int main(int argc, char **argv)
{
    if (argc == 3 && g_str_equal(argv[1], "quota"))
        printf("%d\n", spf_cpu_quota(argv[2]));
    else if (argc == 4 && g_str_equal(argv[1], "disk"))
        puts(spf_prefer_disk(argv[2], argv[3]));
    else if (argc == 2 && g_str_equal(argv[1], "temporary"))
        print_temporary_folder();
    else if (argc == 2 && g_str_equal(argv[1], "cuda"))
        print_cuda_module();
    else
        return 2;
    return 0;
}
