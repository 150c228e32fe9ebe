"""The pipeline around one of an explanation's episodes."""

from dataclasses import replace

from matplotlib.figure import Figure

from framepace.explaining import Episode, Explanation
from framepace.fitting import Score
from framepace.plots.labels import shorten
from framepace.plots.pipeline import Timeline, draw_timeline, timeline_of
from framepace.plots.subplots import Panels
from framepace.plots.traces import TracedSetting

_FRAMES_BEFORE, _NEIGHBOURS = 2, 16


def episode_timeline(explanation: Explanation, episode: Episode | None = None, frames: int = 6) -> Timeline:
    """The content of `worst_episode`."""
    episode = episode or next(iter(explanation.worst_episodes), None)
    name = episode.capture if episode else explanation.captures[0].name
    capture, played = explanation.play_of(name)
    frame = episode.heaviest_frame if episode else int(played.unhindered_us.argmax())
    row, before = int(capture.row_numbers[frame]), min(_FRAMES_BEFORE, frame, frames - 1)
    time_s = None if capture.times_s is None else float(capture.times_s[frame])
    trace = played.trace_around(frame, frames + _NEIGHBOURS, row, time_s)
    traced = TracedSetting(trace, score=Score(settings=explanation.settings))
    content = timeline_of(traced, max(row - before, int(trace["frame"][0])), frames)
    return replace(content, title=f"Around row {row} of {shorten(name)}, with {traced.title}")


def worst_episode(
    explanation: Explanation, ax: Panels = None, *, episode: Episode | None = None, frames: int = 6
) -> Figure:
    """The timeline around the heaviest frame of the worst episode or, with no miss, of the first capture.

    Parameters
    ----------
    explanation
        What `explain` returned.
    ax
        Axes to draw on.
    episode
        Another of its episodes.
    frames
        How many frames to show. The heaviest is numbered by its row in the capture, and the rest from that.
    """
    return draw_timeline(episode_timeline(explanation, episode, frames), ax)
