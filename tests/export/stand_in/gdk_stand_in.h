// A stand-in for the few Windows and GDK declarations that exported code uses. The names are those that
// Microsoft's public samples use. The types, layouts and values are guesses, and nothing may rely on them.
#pragma once
#include <cstdint>

#ifdef _WIN32
#include <windows.h>  // the real one, with its min and max macros
#else
typedef unsigned int UINT;
typedef std::uint32_t UINT32;
typedef std::uint64_t UINT64;
typedef std::int32_t HRESULT;
union LARGE_INTEGER { long long QuadPart; };
int QueryPerformanceCounter(LARGE_INTEGER *count);
int QueryPerformanceFrequency(LARGE_INTEGER *frequency);
int SwitchToThread();
#define S_OK static_cast<HRESULT>(0)
#define S_FALSE static_cast<HRESULT>(1)
#define E_INVALIDARG static_cast<HRESULT>(0x80070057u)
#define FAILED(result) ((result) < 0)
#define INFINITE 0xFFFFFFFFu
#endif

typedef UINT64 D3D12XBOX_FRAME_PIPELINE_TOKEN;
#define D3D12XBOX_FRAME_PIPELINE_TOKEN_NULL 0u

#define D3D12XBOX_FRAME_INTERVAL_24_HZ 41667u
#define D3D12XBOX_FRAME_INTERVAL_30_HZ 33333u
#define D3D12XBOX_FRAME_INTERVAL_40_HZ 25000u
#define D3D12XBOX_FRAME_INTERVAL_60_HZ 16667u
#define D3D12XBOX_FRAME_INTERVAL_120_HZ 8333u

enum D3D12XBOX_FRAME_INTERVAL_FLAGS { D3D12XBOX_FRAME_INTERVAL_FLAG_NONE };
enum D3D12XBOX_FRAME_EVENT_TYPE { D3D12XBOX_FRAME_EVENT_ORIGIN };
enum D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAGS { D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAG_NONE };
enum D3D12XBOX_WAIT_FRAME_EVENT_FLAGS {
    D3D12XBOX_WAIT_FRAME_EVENT_FLAG_NONE,
    D3D12XBOX_WAIT_FRAME_EVENT_FLAG_PROCESS_TOKEN_ON_TIMEOUT
};

enum D3D12XBOX_FRAME_STATISTICS_TYPE {
    D3D12XBOX_FRAME_STATISTICS_TYPE_NONE = 0,
    D3D12XBOX_FRAME_STATISTICS_TYPE_FRAME_INTERVAL = 1,
    D3D12XBOX_FRAME_STATISTICS_TYPE_FRAME_EVENT = 2,
    D3D12XBOX_FRAME_STATISTICS_TYPE_INPUT = 4,
    D3D12XBOX_FRAME_STATISTICS_TYPE_RENDER = 8,
    D3D12XBOX_FRAME_STATISTICS_TYPE_PRESENT = 16,
    D3D12XBOX_FRAME_STATISTICS_TYPE_DISPLAY = 32
};
inline D3D12XBOX_FRAME_STATISTICS_TYPE operator|(
    D3D12XBOX_FRAME_STATISTICS_TYPE a, D3D12XBOX_FRAME_STATISTICS_TYPE b) {
    return static_cast<D3D12XBOX_FRAME_STATISTICS_TYPE>(static_cast<int>(a) | static_cast<int>(b));
}

struct StandInInterval { UINT LengthInMicroseconds, PeriodInIntervals; };
struct StandInEvent { UINT IntervalOffsetInMicroseconds; UINT64 SignalTime; };
struct StandInRender { std::uint8_t PlaneIndex; UINT64 GPUBusyDuration; };
struct StandInPresent { std::uint8_t PlaneIndex; UINT64 PresentCallTime, GPUProcessTime; };
struct StandInDisplay { std::uint8_t PlaneIndex; UINT64 FlipTime; };

struct D3D12XBOX_FRAME_STATISTICS {
    D3D12XBOX_FRAME_STATISTICS_TYPE Type;
    union {
        StandInInterval Interval;
        StandInEvent Event;
        StandInRender Render;
        StandInPresent Present;
        StandInDisplay Display;
    };
};

struct IDXGIOutput;
struct D3D12XBOX_SCHEDULE_FRAME_OBJECT_LIST;
struct D3D12XBOX_WAIT_FRAME_OBJECT_LIST;

struct ID3D12Device {
    HRESULT SetFrameIntervalX(IDXGIOutput *output, UINT length_us, UINT period, D3D12XBOX_FRAME_INTERVAL_FLAGS);
    HRESULT ScheduleFrameEventX(D3D12XBOX_FRAME_EVENT_TYPE, UINT offset_us,
        D3D12XBOX_SCHEDULE_FRAME_OBJECT_LIST *, D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAGS);
    HRESULT WaitFrameEventX(D3D12XBOX_FRAME_EVENT_TYPE, UINT timeout_ms, D3D12XBOX_WAIT_FRAME_OBJECT_LIST *,
        D3D12XBOX_WAIT_FRAME_EVENT_FLAGS flags, D3D12XBOX_FRAME_PIPELINE_TOKEN *token);
    HRESULT GetFrameStatisticsX(D3D12XBOX_FRAME_PIPELINE_TOKEN token, D3D12XBOX_FRAME_STATISTICS_TYPE types,
        UINT32 *count, D3D12XBOX_FRAME_STATISTICS *records);
};
