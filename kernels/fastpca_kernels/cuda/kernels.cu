// `In`, `Out` and `Index` are defined ahead of this text, as are the 16-bit float types.
// There are no barriers and no floating-point atomics, so results repeat bit for bit, and the
// kernels run unchanged on a host.

typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void
#define FOR_EACH(i, count) \
    for (i64 i = blockIdx.x * (i64)blockDim.x + threadIdx.x; i < (count); i += (i64)gridDim.x * blockDim.x)
#define RUN 8  // loads that a thread has in flight

template <typename T> __device__ double decode(T value) { return value; }
__device__ double decode(bfloat16 value) { return __uint_as_float((unsigned)value.bits << 16); }
__device__ double decode(float16 value) {
    unsigned size = value.bits & 0x7fff, rebias = size < 0x7c00 ? 112 : 224;
    float magnitude = size < 0x400 ? size * 5.9604644775390625e-8f : __uint_as_float((size << 13) + (rebias << 23));
    return value.bits >> 15 ? -magnitude : magnitude;
}

template <typename T> __device__ void encode(T &target, double value, unsigned) { target = value; }
// Rounds up or down at random, in proportion, so that errors cancel in a sum whatever the data.
// It saturates and flushes: the exact squares show any damage that this does.
__device__ void encode(float16 &target, double value, unsigned seed) {
    seed = (seed ^ seed >> 16) * 0x21f0aaadu;
    seed = (seed ^ seed >> 15) * 0x735a2d97u;
    unsigned bits = __float_as_uint((float)value);
    int size = (int)(((bits & 0x7fffffff) + (seed >> 19)) >> 13) - (112 << 10);
    target.bits = (bits >> 16 & 0x8000) | (size < 0x400 ? 0 : size > 0x7bff ? 0x7bff : size);
}

// out = (x - shift) * scale * roots * gain, and each column's sums go to one of `groups` rows of
// moments. shift and scale run along the columns and roots along the rows, or the other way round
// if by_row. Steps are in elements. roots, gain, out and moments may each be null.
KERNEL centre(const In *__restrict__ x, i64 rows, i64 columns, i64 row_step, i64 column_step,
              const double *__restrict__ shift, const double *__restrict__ scale,
              const double *__restrict__ roots, i64 by_row, const double *gain, i64 seed,
              Out *__restrict__ out, i64 pitch, double *moments, i64 groups) {
    FOR_EACH(task, groups * columns) {
        i64 group = task / columns, j = task % columns;
        double s = by_row ? 0 : shift[j], m = by_row ? 0 : scale[j], r = by_row && roots ? roots[j] : 1;
        double g = gain ? gain[j] : 1, sum = 0, squares = 0;
        for (i64 top = group * RUN; top < rows; top += groups * RUN) {
            In values[RUN];
            int count = rows - top < RUN ? rows - top : RUN;
            const In *source = x + top * row_step + j * column_step;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                if (i < count) values[i] = source[i * row_step];
#pragma unroll
            for (int i = 0; i < RUN; i++) {
                if (i >= count) break;
                if (by_row) s = shift[top + i], m = scale[top + i];
                else if (roots) r = roots[top + i];
                double value = (decode(values[i]) - s) * m * r;
                sum += value * r;
                squares += value * value;
                i64 at = (top + i) * pitch + j;
                if (out) encode(out[at], value * g, at + seed);
            }
        }
        if (moments) {
            moments[2 * group * columns + j] += sum;
            moments[(2 * group + 1) * columns + j] += squares;
        }
    }
}

// Adds `count` partial products of rows x columns to `groups` float64 squares of side `pitch`,
// starting on their diagonal at `corner`.
KERNEL accumulate(const In *__restrict__ parts, i64 count, i64 rows, i64 columns,
                  double *totals, i64 groups, i64 pitch, i64 corner) {
    FOR_EACH(task, groups * rows * columns) {
        i64 group = task / (rows * columns), cell = task % (rows * columns);
        double sum = 0;
#pragma unroll 4
        for (i64 part = group; part < count; part += groups) sum += decode(parts[part * rows * columns + cell]);
        totals[(group * pitch + corner + cell / columns) * pitch + corner + cell % columns] += sum;
    }
}

// Adds up the groups' upper triangles, undoes the gain, and fills in both halves of out.
KERNEL finish(const double *totals, i64 groups, i64 pitch, const double *gain, i64 size, double *out) {
    FOR_EACH(cell, size * size) {
        i64 i = cell / size, j = cell % size;
        if (i > j) continue;
        double sum = 0;
        for (i64 group = 0; group < groups; group++) sum += totals[(group * pitch + i) * pitch + j];
        out[cell] = out[j * size + i] = gain ? sum / (gain[i] * gain[j]) : sum;
    }
}

#define CSR const In *__restrict__ data, const Index *__restrict__ indices, const Index *__restrict__ indptr, i64 rows
#define WARP 32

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
