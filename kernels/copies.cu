// The two kernels that only copy.
#include "kernels.h"
#include "reduce.h"

static __global__ __launch_bounds__(TEAM) void reduce(ReduceGrid grid) {
    run_reduce(&grid, blockIdx.x);
}

cudaError_t launch_reduce(uint32_t /*stage*/, const ReduceGrid *grid, cudaStream_t stream) {
    reduce<<<grid->file_count * grid->teams, TEAM, 0, stream>>>(*grid);
    return cudaGetLastError();
}

static __global__ __launch_bounds__(TEAM) void fill_outbox(OutboxGrid grid) {
    __shared__ OutboxShared shared;
    run_outbox(&shared, &grid, blockIdx.x);
}

cudaError_t launch_outbox(uint32_t /*stage*/, const OutboxGrid *grid, cudaStream_t stream) {
    fill_outbox<<<grid->file_count, TEAM, 0, stream>>>(*grid);
    return cudaGetLastError();
}
