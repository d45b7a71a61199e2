// `In`, `Out`, `Real` and `Index` are defined ahead of this text, as are the 16-bit float types.
// There are no barriers and no two threads add floats to one cell, so results repeat bit for
// bit, and the kernels run unchanged on a host, `narrow` apart.

typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void
#define FOR_EACH(i, count) \
    for (i64 i = blockIdx.x * (i64)blockDim.x + threadIdx.x; i < (count); i += (i64)gridDim.x * blockDim.x)
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < count; i++)
#define WARP 32
#define RUN 8  // loads that a thread has in flight

template <typename T> __device__ T decode(T value) { return value; }
__device__ float decode(bfloat16 value) { return __uint_as_float((unsigned)value.bits << 16); }
__device__ float decode(float16 value) {
    unsigned size = value.bits & 0x7fff, rebias = size < 0x7c00 ? 112 : 224;
    float magnitude = size < 0x400 ? size / 16777216.f : __uint_as_float((size << 13) + (rebias << 23));
    return value.bits >> 15 ? -magnitude : magnitude;
}

// Stores a value, and returns it as rounded.
template <typename T> __device__ Real encode(T &target, Real value, unsigned) { return target = value; }
// Rounds up or down at random, in proportion, so that errors cancel in a sum whatever the data.
// It saturates and underflows: the exact squares show any damage that this does.
__device__ Real encode(float16 &target, Real value, unsigned random) {
    unsigned bits = (__float_as_uint(value) + (random >> 19)) & ~0x1fffu;
#ifdef __CUDA_ARCH__
    asm("cvt.rz.f16.f32 %0, %1;" : "=h"(target.bits) : "f"(__uint_as_float(bits)));
#else
    int size = (int)((bits & 0x7fffffff) >> 13) - (112 << 10);
    target.bits = (bits >> 16 & 0x8000) | (size < 0x400 ? 0 : size > 0x7bff ? 0x7bff : size);
#endif
    return __uint_as_float(bits);
}

__device__ unsigned advance(unsigned random) { return random * 747796405u + 2891336453u; }
__device__ unsigned hash(unsigned seed) {
    seed = (seed ^ seed >> 16) * 0x21f0aaadu;
    seed = (seed ^ seed >> 15) * 0x735a2d97u;
    return seed ^ seed >> 15;
}

// out = ((x - high) * scale + low) * roots * gain. The three rows of affine run along the columns
// and roots along the rows, or the other way round if by_row. Each of `groups` has three rows of
// moments, for the columns' sums, their squares, and what rounding added to those.
// Steps are in elements. roots, gain, out and moments may each be null.
KERNEL centre(const In *__restrict__ x, i64 rows, i64 columns, i64 row_step, i64 column_step,
              const Real *__restrict__ affine, const Real *__restrict__ roots, i64 by_row,
              const double *gain, i64 seed, Out *__restrict__ out, i64 pitch, double *moments, i64 groups) {
    FOR_EACH(task, groups * columns) {
        i64 group = task / columns, j = task % columns, length = by_row ? rows : columns, at = by_row ? 0 : j;
        Real high = affine[at], scale = affine[length + at], low = affine[2 * length + at];
        Real g = gain ? gain[j] : 1, root = by_row && roots ? roots[j] : 1;
        double totals[3] = {};
        auto run = [&](i64 top, int count, bool plain) {
            In values[RUN];
            Real sum = 0, squares = 0, drift = 0;
            unsigned random = hash(top * pitch + j + seed);
            EACH(i, RUN) if (i < count) values[i] = x[(top + i) * row_step + j * column_step];
            EACH(i, RUN) {
                if (i >= count) break;
                if (!plain && by_row) high = affine[top + i], scale = affine[rows + top + i], low = affine[2 * rows + top + i];
                if (!plain && !by_row && roots) root = roots[top + i];
                Real value = (((Real)decode(values[i]) - high) * scale + low) * (root * g);
                Real rounded = plain || out ? encode(out[(top + i) * pitch + j], value, random) : value;
                sum += value * root, squares += value * value, drift += (rounded - value) * (rounded + value);
                random = advance(random);
            }
            totals[0] += sum, totals[1] += squares, totals[2] += drift;
        };
        // Constant arguments give the common case a loop with no branches.
        for (i64 top = group * RUN; top < rows; top += groups * RUN)
            if (top + RUN > rows) run(top, rows - top, false);
            else if (out && !by_row && !roots) run(top, RUN, true);
            else run(top, RUN, false);
        for (int i = 0; moments && i < 3; i++)
            moments[(3 * group + i) * columns + j] += totals[i] / g / (i ? g : 1);
    }
}

#if __CUDA_ARCH__ >= 800
// `centre` to float16, the product and `accumulate` in one read, for up to 64 adjacent columns.
// Each warp is a group. It multiplies 16 rows at a time, of which a thread holds 4 x 8 values:
// the layout that the matrix instruction wants of both z.T and z. A thread has its own moments.
KERNEL __launch_bounds__(256) narrow(
        const In *__restrict__ x, i64 rows, i64 columns, i64 row_step, const float *affine, const double *gain,
        i64 seed, double *totals, i64 pitch, double *moments, i64 groups) {
    const int STEPS = 32;  // between moves to float64
    i64 group = (blockIdx.x * (i64)blockDim.x + threadIdx.x) / WARP;
    int column = threadIdx.x % WARP / 4, t = threadIdx.x % 4, width = columns - column;
    if (group >= groups) return;
    float high[8], scale[8], low[8];
    In next[8][4] = {};
    auto fetch = [&](i64 top) {
        EACH(i, 4) {
            const In *source = x + min(top + t + 4 * i, rows - 1) * row_step + column;
            EACH(c, 8) if (8 * c < width) next[c][i] = source[8 * c];
        }
    };
    EACH(c, 8) {
        i64 j = min(8 * c + column, (int)columns - 1);
        high[c] = affine[j], scale[c] = affine[columns + j] * gain[j], low[c] = affine[2 * columns + j] * gain[j];
    }
    fetch(16 * group);
    for (i64 top = 16 * group; top < rows;) {
        float products[4][8][4] = {}, sums[3][8] = {};
        for (int step = 0; step < STEPS && top < rows; step++, top += 16 * groups) {
            unsigned pairs[8][2] = {}, random = hash(2 * top + threadIdx.x % WARP + seed);
            float values[8][4];
            EACH(c, 8) EACH(i, 4)
                values[c][i] = top + t + 4 * i < rows ? ((float)decode(next[c][i]) - high[c]) * scale[c] + low[c] : 0;
            fetch(top + 16 * groups);
            EACH(c, 8) EACH(i, 4) {
                float16 half;
                float value = values[c][i], rounded = encode(half, value, random = advance(random));
                sums[0][c] += value, sums[1][c] += value * value, sums[2][c] += (rounded - value) * (rounded + value);
                pairs[c][i / 2] |= (unsigned)half.bits << 16 * (i % 2);
            }
            EACH(a, 4) EACH(b, 8) if (b >= 2 * a) {
                float *p = products[a][b];
                asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                    : "+f"(p[0]), "+f"(p[1]), "+f"(p[2]), "+f"(p[3])
                    : "r"(pairs[2 * a][0]), "r"(pairs[2 * a + 1][0]), "r"(pairs[2 * a][1]), "r"(pairs[2 * a + 1][1]),
                      "r"(pairs[b][0]), "r"(pairs[b][1]));
            }
        }
        // No other thread adds to these cells. Atomics only spare this one the wait for a load.
        EACH(a, 4) EACH(b, 8) EACH(i, 4) {
            int row = 16 * a + 8 * (i / 2) + column, j = 8 * b + 2 * t + i % 2;
            if (b >= 2 * a + i / 2 && j < pitch)
                atomicAdd(totals + (group * pitch + row) * pitch + j, (double)products[a][b][i]);
        }
        EACH(c, 8) if (8 * c < width) {
            double inverse = __frcp_rn(gain[8 * c + column]), *cell = moments + 8 * c + column;
            EACH(i, 3) atomicAdd(cell + ((4 * group + t) * 3 + i) * columns, sums[i][c] * inverse * (i ? inverse : 1));
        }
    }
}
#endif

// Adds `count` partial products of rows x columns to `groups` float64 squares of side `pitch`,
// starting on their diagonal at `corner`.
KERNEL accumulate(const In *__restrict__ parts, i64 count, i64 rows, i64 columns,
                  double *totals, i64 groups, i64 pitch, i64 corner) {
    FOR_EACH(task, groups * rows * columns) {
        i64 group = task / (rows * columns), cell = task % (rows * columns);
        double sum = 0;
#pragma unroll 4
        for (i64 part = group; part < count; part += groups) sum += (double)decode(parts[part * rows * columns + cell]);
        totals[(group * pitch + corner + cell / columns) * pitch + corner + cell % columns] += sum;
    }
}

// Adds up the groups' upper triangles, undoes the gain, and fills in both halves of out.
KERNEL finish(const double *totals, i64 groups, i64 pitch, const double *gain, i64 size, double *out) {
    FOR_EACH(cell, size * size) {
        i64 i = cell / size, j = cell % size;
        if (i > j) continue;
        double sum = 0;
#pragma unroll 16
        for (i64 group = 0; group < groups; group++) sum += totals[(group * pitch + i) * pitch + j];
        out[cell] = out[j * size + i] = gain ? sum / (gain[i] * gain[j]) : sum;
    }
}

#define CSR const In *__restrict__ data, const Index *__restrict__ indices, const Index *__restrict__ indptr, i64 rows

// Copies the stored values of columns [first, first + columns) into zeroed, dense rows.
KERNEL densify(CSR, i64 first, i64 columns, In *out) {
    FOR_EACH(task, rows * WARP) {
        i64 row = task / WARP;
        for (i64 at = indptr[row] + task % WARP; at < indptr[row + 1]; at += WARP) {
            i64 j = indices[at] - first;
            if (j >= 0 && j < columns) out[row * columns + j] = data[at];
        }
    }
}

// out = (x - shift) @ v, where only stored values shift.
KERNEL gather(CSR, const double *shift, const double *__restrict__ v, i64 width, double *out) {
    FOR_EACH(task, rows * width) {
        i64 row = task / width, c = task % width;
        double sum = 0;
        for (i64 at = indptr[row]; at < indptr[row + 1]; at++)
            sum += (decode(data[at]) - shift[indices[at]]) * v[indices[at] * width + c];
        out[task] = sum;
    }
}

// Each column's largest |x - shift|. As bits these order like integers, with NaN above them all.
KERNEL largest(CSR, const double *shift, u64 *out) {
    FOR_EACH(at, indptr[rows]) {
        u64 bits = __double_as_longlong(decode(data[at]) - shift[indices[at]]) & ~(1ull << 63);
        if (bits > out[indices[at]]) atomicMax(out + indices[at], bits);
    }
}

// out += (((x - shift) * scale) ** power).T @ y in fixed point, where the order does not matter.
KERNEL spread(CSR, const double *shift, const double *scale, i64 power, const double *y, i64 width, u64 *out) {
    i64 share = width < WARP ? WARP / width : 1;  // threads that split a row between them
    FOR_EACH(task, rows * share * width) {
        i64 row = task / (share * width), c = task % width;
        double factor = y[row * width + c];
        for (i64 at = indptr[row] + task / width % share; at < indptr[row + 1]; at += share) {
            double value = (decode(data[at]) - shift[indices[at]]) * scale[indices[at]];
            atomicAdd(out + indices[at] * width + c, (u64)llrint((power == 2 ? value * value : value) * factor));
        }
    }
}
