/* The tempo search in plain C. */
#include "kernels/cpu/functions.h"

#include <math.h>

int spf_search_c(const SpfTempoPlan *plan, const float *window, const float *target, int stride,
                 float *work)
{
    float least = INFINITY;
    int best = 0;
    for (int i = 0; i < plan->candidates; i++) {
        float sum = 0;
        for (int n = 0; n < plan->overlap; n++)
            for (int c = 0; c < plan->base.output_dim; c++) {
                const float difference = window[c * stride + i + n] - target[c * stride + n];
                sum += difference * difference;
            }
        if (sum < least) {
            least = sum;
            best = i;
        }
    }
    return best;
}
