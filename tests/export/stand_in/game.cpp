// Gives the glue's calls to Python, and hands the stand-in's calls to a Python function.
#include <new>

#include "gdk_stand_in.h"
#include "pacer.h"

enum Call { TICKS, FREQUENCY, SET_INTERVAL, SCHEDULE, WAIT, STATISTICS };
typedef long long (*Host)(int call, long long first, long long second, long long *results);

static Host host;
static ID3D12Device device;
static framepace_gdk pacing;
static framepace_log frame_log;
static framepace_gdk::frame frames[8];

#ifndef _WIN32
int QueryPerformanceCounter(LARGE_INTEGER *count) { return (count->QuadPart = host(TICKS, 0, 0, nullptr)) != 0; }
int QueryPerformanceFrequency(LARGE_INTEGER *rate) { return (rate->QuadPart = host(FREQUENCY, 0, 0, nullptr)) != 0; }
int SwitchToThread() { return 1; }
#endif

HRESULT ID3D12Device::SetFrameIntervalX(IDXGIOutput *, UINT length_us, UINT period, D3D12XBOX_FRAME_INTERVAL_FLAGS) {
    return static_cast<HRESULT>(host(SET_INTERVAL, length_us, period, nullptr));
}

HRESULT ID3D12Device::ScheduleFrameEventX(D3D12XBOX_FRAME_EVENT_TYPE, UINT offset_us,
    D3D12XBOX_SCHEDULE_FRAME_OBJECT_LIST *, D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAGS) {
    return static_cast<HRESULT>(host(SCHEDULE, offset_us, 0, nullptr));
}

HRESULT ID3D12Device::WaitFrameEventX(D3D12XBOX_FRAME_EVENT_TYPE, UINT timeout_ms, D3D12XBOX_WAIT_FRAME_OBJECT_LIST *,
    D3D12XBOX_WAIT_FRAME_EVENT_FLAGS flags, D3D12XBOX_FRAME_PIPELINE_TOKEN *token) {
    if (*token != D3D12XBOX_FRAME_PIPELINE_TOKEN_NULL) return E_INVALIDARG;
    long long issued = 0;
    const long long result = host(WAIT, timeout_ms, flags, &issued);
    *token = static_cast<UINT64>(issued);
    return static_cast<HRESULT>(result);
}

// The host returns how many records there are. They are for two planes, of which only plane 0 is the game's.
HRESULT ID3D12Device::GetFrameStatisticsX(
    D3D12XBOX_FRAME_PIPELINE_TOKEN token, D3D12XBOX_FRAME_STATISTICS_TYPE, UINT32 *count, D3D12XBOX_FRAME_STATISTICS *out) {
    long long given[8] = {};
    const long long records = host(STATISTICS, static_cast<long long>(token), 0, given);
    if (records <= 0) return records < 0 ? E_INVALIDARG : S_FALSE;
    if (*count < records) return E_INVALIDARG;
    const auto field = [&](int index) { return static_cast<UINT64>(given[index]); };
    out[0].Type = D3D12XBOX_FRAME_STATISTICS_TYPE_FRAME_INTERVAL;
    out[0].Interval = {static_cast<UINT>(given[0]), static_cast<UINT>(given[1])};
    out[1].Type = D3D12XBOX_FRAME_STATISTICS_TYPE_FRAME_EVENT;
    out[1].Event = {static_cast<UINT>(given[2]), field(3)};
    for (std::uint8_t plane = 0; plane < 2; plane++) {
        D3D12XBOX_FRAME_STATISTICS *own = out + 2 + 3 * plane;
        own[0].Type = D3D12XBOX_FRAME_STATISTICS_TYPE_RENDER;
        own[0].Render = {plane, plane ? 1 : field(4)};
        own[1].Type = D3D12XBOX_FRAME_STATISTICS_TYPE_PRESENT;
        own[1].Present = {plane, plane ? 1 : field(5), plane ? 1 : field(6)};
        own[2].Type = D3D12XBOX_FRAME_STATISTICS_TYPE_DISPLAY;
        own[2].Display = {plane, plane ? 1 : field(7)};
    }
    *count = static_cast<UINT32>(records);
    return S_OK;
}

extern "C" {
int start(Host given, int mode) {
    host = given;
    new (&pacing) framepace_gdk; // one library serves several runs
    new (&frame_log) framepace_log;
    pacing.log_to(&frame_log);
    return pacing.start(&device, nullptr, static_cast<framepace_mode>(mode));
}
int resume() { return pacing.resume(); }
void set_mode(int mode) { pacing.set_mode(static_cast<framepace_mode>(mode)); }
int wait_for_origin(int n) { return pacing.wait_for_origin(frames[n % 8]); }
double begin_render(int n) { return pacing.begin_render(frames[n % 8]); }
int before_present(int n) { return pacing.before_present(frames[n % 8]); }
int frames_measured() { return static_cast<int>(pacing.frames_measured()); }
int write_log(const char *path) {
    std::FILE *file = std::fopen(path, "w");
    const bool written = frame_log.write(file);
    if (file) std::fclose(file);
    return written;
}
}
