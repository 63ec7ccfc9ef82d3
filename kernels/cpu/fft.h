/* The spectrum of a spectral plan, with one frame in each lane, so without any shuffle.
 * Stores cost as much as the arithmetic, so the first pass applies the window and the last takes
 * the power. */
#pragma once

#include "kernels/cpu/lanes.h"

typedef struct {
    Vec re, im;
} Complex;

SPF_ALWAYS_INLINE Complex add(Complex a, Complex b)
{
    return (Complex){a.re + b.re, a.im + b.im};
}

SPF_ALWAYS_INLINE Complex subtract(Complex a, Complex b)
{
    return (Complex){a.re - b.re, a.im - b.im};
}

/* -i a */
SPF_ALWAYS_INLINE Complex turn(Complex a)
{
    return (Complex){a.im, -a.re};
}

/* a + scale b */
SPF_ALWAYS_INLINE Complex add_scaled(Complex a, float scale, Complex b)
{
    return (Complex){vfma(splat(scale), b.re, a.re), vfma(splat(scale), b.im, a.im)};
}

SPF_ALWAYS_INLINE Complex multiply(Complex a, const float w[2])
{
    const Vec re = splat(w[0]), im = splat(w[1]);
    return (Complex){vfma(a.re, re, -(a.im * im)), vfma(a.im, re, a.re * im)};
}

SPF_ALWAYS_INLINE void butterfly2(Complex *v)
{
    const Complex sum = add(v[0], v[1]);
    v[1] = subtract(v[0], v[1]);
    v[0] = sum;
}

SPF_ALWAYS_INLINE void butterfly3(Complex *v)
{
    const float sine = 0.866025403784439f;
    const Complex sum = add(v[1], v[2]), difference = turn(subtract(v[1], v[2]));
    const Complex middle = add_scaled(v[0], -0.5f, sum);
    v[0] = add(v[0], sum);
    v[1] = add_scaled(middle, sine, difference);
    v[2] = add_scaled(middle, -sine, difference);
}

SPF_ALWAYS_INLINE void butterfly4(Complex *v)
{
    const Complex a = add(v[0], v[2]), b = subtract(v[0], v[2]);
    const Complex c = add(v[1], v[3]), d = turn(subtract(v[1], v[3]));
    v[0] = add(a, c);
    v[1] = add(b, d);
    v[2] = subtract(a, c);
    v[3] = subtract(b, d);
}

SPF_ALWAYS_INLINE void butterfly5(Complex *v)
{
    const float cos1 = 0.309016994374947f, cos2 = -0.809016994374947f;
    const float sin1 = 0.951056516295154f, sin2_over_sin1 = 0.618033988749895f;
    const Complex s1 = add(v[1], v[4]), d1 = turn(subtract(v[1], v[4]));
    const Complex s2 = add(v[2], v[3]), d2 = turn(subtract(v[2], v[3]));
    const Complex a1 = add_scaled(add_scaled(v[0], cos1, s1), cos2, s2);
    const Complex a2 = add_scaled(add_scaled(v[0], cos2, s1), cos1, s2);
    const Complex b1 = add_scaled(d1, sin2_over_sin1, d2), b2 = add_scaled(d2, -sin2_over_sin1, d1);
    v[0] = add(v[0], add(s1, s2));
    v[1] = add_scaled(a1, sin1, b1);
    v[4] = add_scaled(a1, -sin1, b1);
    v[2] = add_scaled(a2, -sin1, b2);
    v[3] = add_scaled(a2, sin1, b2);
}

SPF_ALWAYS_INLINE void butterfly8(Complex *v)
{
    const float root_half = 0.707106781186548f;
    Complex even[] = {v[0], v[2], v[4], v[6]}, odd[] = {v[1], v[3], v[5], v[7]};
    butterfly4(even);
    butterfly4(odd);
    const Complex first = add(odd[1], turn(odd[1])), third = subtract(turn(odd[3]), odd[3]);
    v[0] = add(even[0], odd[0]);
    v[4] = subtract(even[0], odd[0]);
    v[1] = add_scaled(even[1], root_half, first);
    v[5] = add_scaled(even[1], -root_half, first);
    v[2] = add(even[2], turn(odd[2]));
    v[6] = subtract(even[2], turn(odd[2]));
    v[3] = add_scaled(even[3], root_half, third);
    v[7] = add_scaled(even[3], -root_half, third);
}

SPF_ALWAYS_INLINE void butterfly(int radix, Complex *v)
{
    if (radix == 2)
        butterfly2(v);
    else if (radix == 3)
        butterfly3(v);
    else if (radix == 4)
        butterfly4(v);
    else if (radix == 5)
        butterfly5(v);
    else if (radix == 8)
        butterfly8(v);
}

/* What the first pass does to a sample as it reads it: (x - offset) window. */
typedef struct {
    Vec offset;
    const float *window;
} Taper;

/* One butterfly on z[j], z[j + step], ..., of which the last `zeros` are padding, and its twiddle
 * factors. `taper` may be NULL. */
SPF_ALWAYS_INLINE void transform_column(int radix, Complex *z, size_t j, size_t step, int zeros,
                                        const Taper *taper, const float *twiddles)
{
    Complex v[8] = {0};
    for (int r = 0; r < radix - zeros; r++) {
        const size_t n = j + r * step;
        v[r] = z[n];
        if (taper)
            v[r] = (Complex){(v[r].re - taper->offset) * taper->window[2 * n],
                             (v[r].im - taper->offset) * taper->window[2 * n + 1]};
    }
    butterfly(radix, v);
    z[j] = v[0];
    for (int r = 1; r < radix; r++)
        z[j + r * step] = j ? multiply(v[r], twiddles + 2 * ((radix - 1) * (j - 1) + r - 1)) : v[r];
}

SPF_ALWAYS_INLINE void pass(int radix, Complex *z, size_t size, size_t step, const float *twiddles)
{
    for (Complex *block = z; block < z + size; block += radix * step) {
        transform_column(radix, block, 0, step, 0, NULL, twiddles);
        for (size_t j = 1; j < step; j++)
            transform_column(radix, block, j, step, 0, NULL, twiddles);
    }
}

/* Of the values, only the first `used` are not padding. */
SPF_ALWAYS_INLINE void first_pass(int radix, Complex *z, size_t step, size_t used, Taper taper,
                                  const float *twiddles)
{
    size_t j = 1;
    transform_column(radix, z, 0, step, 0, &taper, twiddles);
    for (; j < step && (radix != 8 || j + 6 * step < used); j++)
        transform_column(radix, z, j, step, 0, &taper, twiddles);
    for (; j < step && radix == 8; j++)
        transform_column(radix, z, j, step, 2, &taper, twiddles);
}

/* The frame goes through the FFT as z[n] = x[2n] + i x[2n + 1]. With A = Z[k] and B the conjugate
 * of Z[N - k], 2 X[k] = (A + B) - i w^k (A - B), and 2 |X[N - k]| is the same with a plus. This
 * leaves 4 |X|^2 of both. */
SPF_ALWAYS_INLINE void untangle(Complex a, Complex mirror, const float *roots, size_t k,
                                size_t size, Vec *power)
{
    const float *root = roots + 2 * k;
    const Complex even = {a.re + mirror.re, a.im - mirror.im};
    const Complex odd = {a.im + mirror.im, mirror.re - a.re};
    const Complex i_odd = {-odd.im, odd.re};
    const Complex sum = add_scaled(add_scaled(even, root[0], odd), root[1], i_odd);
    const Complex difference = {vfma(splat(2), even.re, -sum.re), vfma(splat(2), even.im, -sum.im)};
    power[size - k] = vfma(difference.re, difference.re, difference.im * difference.im);
    power[k] = vfma(sum.re, sum.re, sum.im * sum.im);
}

/* Field by field, because gcc copies a whole struct through the stack in 16-byte pieces. A vector
 * that is then loaded from two such stores has to wait for them to reach the cache. */
SPF_ALWAYS_INLINE void load_butterfly(int radix, const Complex *z, Complex *v)
{
#pragma GCC unroll 8
    for (int r = 0; r < radix; r++)
        v[r] = (Complex){z[r].re, z[r].im};
    butterfly(radix, v);
}

/* The butterfly that gives bins k, k + step, ... is done together with that of their mirror images.
 * Those of k = 0 and k = step / 2 give their own. Radix 1 stands for a transform that is complete
 * already. */
SPF_ALWAYS_INLINE void last_pass(int radix, size_t size, const SpfSpectralPlan *plan,
                                 const Complex *z, Vec *restrict power)
{
    const int32_t *positions = SPF_TABLE(int32_t, plan, positions);
    const float *roots = SPF_TABLE(float, plan, untangle);
    const size_t step = size / radix;
    Complex a[8], b[8];

    load_butterfly(radix, z, a);
#pragma GCC unroll 8
    for (int r = 0; r <= radix / 2; r++)
        untangle(a[r], a[(radix - r) % radix], roots, r * step, size, power);

    if (step % 2 == 0) {
        load_butterfly(radix, z + positions[step / 2], a);
#pragma GCC unroll 8
        for (int r = radix / 2; r < radix; r++)
            untangle(a[r], a[radix - 1 - r], roots, step / 2 + r * step, size, power);
    }
    for (size_t k = 1; 2 * k < step; k++) {
        const Complex *low = z + positions[k], *high = z + positions[step - k];
        /* The even outputs of a butterfly share no work with the odd ones. Taking them in turn
         * keeps half as many values in registers, if the compiler cannot see that the loads are the
         * same. */
#pragma GCC unroll 2
        for (int parity = 0; parity < 2; parity++) {
            load_butterfly(radix, low, a);
            load_butterfly(radix, high, b);
#pragma GCC unroll 4
            for (int r = parity; r < radix; r += 2)
                untangle(a[r], b[radix - 1 - r], roots, k + r * step, size, power);
            __asm__ volatile("" : "+r"(low), "+r"(high));
        }
    }
}

/* A pass of any other prime radix, by the definition of the DFT. `work` holds `radix` values. */
static void prime_pass(const SpfSpectralPlan *plan, int radix, Complex *z, int step,
                       const float *twiddles, Complex *work)
{
    const double *roots = SPF_TABLE(double, plan, roots);
    const int size = plan->fft_size / 2, root_step = plan->fft_size / radix;

    for (Complex *block = z; block < z + size; block += radix * step)
        for (int j = 0; j < step; j++) {
            for (int r = 0; r < radix; r++)
                work[r] = block[j + r * step];
            for (int k = 0; k < radix; k++) {
                Complex sum = work[0];
                for (int r = 1; r < radix; r++) {
                    const double *root = roots + 2 * (r * k % radix) * root_step;
                    sum = add(sum, multiply(work[r], (float[]){(float)root[0], (float)root[1]}));
                }
                if (j && k)
                    sum = multiply(sum, twiddles + 2 * ((radix - 1) * (j - 1) + k - 1));
                block[j + k * step] = sum;
            }
        }
}

/* Applies the taper in a loop of its own, where the first pass cannot. */
static void taper_frame(const SpfSpectralPlan *plan, Vec *x, Taper taper)
{
    for (int n = 0; n < plan->fft_size; n++)
        x[n] = (x[n] - taper.offset) * taper.window[n];
}

/* The taper and the first `count` passes, in place. `work` is as long as x. */
SPF_ALWAYS_INLINE void run_passes(const SpfSpectralPlan *plan, int count, Vec *x, Taper taper,
                                  Vec *work)
{
    const float *twiddles = SPF_TABLE(float, plan, twiddles);
    const int size = plan->fft_size / 2, used = (plan->frame_length + 1) / 2;
    const int first = plan->passes > 1 ? plan->radix[0] : 0;
    Complex *z = (Complex *)x;

    if (first != 8 && first != 5)
        taper_frame(plan, x, taper);
    for (int p = 0, step = size; p < count; p++) {
        const int radix = plan->radix[p];
        step /= radix;
        if (p == 0 && first == 8)
            first_pass(8, z, step, used, taper, twiddles);
        else if (p == 0 && first == 5)
            first_pass(5, z, step, used, taper, twiddles);
        else if (radix == 8)
            pass(8, z, size, step, twiddles);
        else if (radix == 4)
            pass(4, z, size, step, twiddles);
        else if (radix == 5)
            pass(5, z, size, step, twiddles);
        else if (radix == 3)
            pass(3, z, size, step, twiddles);
        else if (radix == 2)
            pass(2, z, size, step, twiddles);
        else
            prime_pass(plan, radix, z, step, twiddles, (Complex *)work);
        twiddles += 2 * (radix - 1) * (step - 1);
    }
}

/* The whole of power_spectrum() for a size with these radices, so that all strides are constants.
 */
SPF_ALWAYS_INLINE void three_passes(int first, int second, int last, const SpfSpectralPlan *plan,
                                    Complex *z, Taper taper, Vec *power)
{
    const float *twiddles = SPF_TABLE(float, plan, twiddles);
    const int step = second * last, size = first * step;
    first_pass(first, z, step, (plan->frame_length + 1) / 2, taper, twiddles);
    pass(second, z, size, last, twiddles + 2 * (first - 1) * (step - 1));
    last_pass(last, size, plan, z, power);
}

/* Turns the frames in x, with any finite values as padding, into fft_size / 2 + 1 bins of 4 |X|^2.
 * It spoils x. */
static void power_spectrum(const SpfSpectralPlan *plan, Vec *x, Taper taper, Vec *power)
{
    const int last = plan->radix[plan->passes - 1], size = plan->fft_size / 2;
    Complex *z = (Complex *)x;

    if (plan->fft_size == 512) {
        three_passes(8, 8, 4, plan, z, taper, power);
        return;
    }
    if (plan->fft_size == 400) {
        three_passes(5, 5, 8, plan, z, taper, power);
        return;
    }
    run_passes(plan, plan->passes - (last % 4 == 0), x, taper, power);
    if (last == 4)
        last_pass(4, size, plan, z, power);
    else if (last == 8)
        last_pass(8, size, plan, z, power);
    else
        last_pass(1, size, plan, z, power);
}

/* The same, but into the fft_size values of SPF_SPECTRAL_RAW_FFT, by the formula at untangle(). It
 * stays out of line, so that it does not crowd the loop of the usual outputs. */
__attribute__((noinline)) static void complex_spectrum(const SpfSpectralPlan *plan, Vec *x,
                                                       Taper taper, Vec *values)
{
    const int32_t *positions = SPF_TABLE(int32_t, plan, positions);
    const float *roots = SPF_TABLE(float, plan, untangle);
    const int size = plan->fft_size / 2;
    const Complex *z = (const Complex *)x;

    run_passes(plan, plan->passes, x, taper, values);
    values[0] = z[0].re + z[0].im;
    values[1] = z[0].re - z[0].im;
    for (int k = 1; k < size; k++) {
        const Complex a = z[positions[k]], mirror = z[positions[size - k]];
        const Complex b = {mirror.re, -mirror.im};
        const Complex twice = add(add(a, b), multiply(turn(subtract(a, b)), roots + 2 * k));
        values[2 * k] = twice.re * 0.5f;
        values[2 * k + 1] = twice.im * 0.5f;
    }
}
