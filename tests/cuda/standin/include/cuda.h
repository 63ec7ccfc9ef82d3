/* The stand-in's share of the driver's interface. */
#pragma once

#include <cstddef>

enum CUresult : int {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED = 900,
};

enum CUstreamCaptureMode {
    CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
};

using CUdevice = int;
using CUcontext = struct StandinCard *;
using CUevent = struct StandinEvent *;

CUresult cuDeviceGet(CUdevice *device, int index);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
CUresult cuDevicePrimaryCtxRelease(CUdevice device);
CUresult cuCtxPushCurrent(CUcontext context);
CUresult cuCtxPopCurrent(CUcontext *context);
CUresult cuCtxSynchronize();
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode);
CUresult cuMemGetInfo(size_t *unused, size_t *total);
