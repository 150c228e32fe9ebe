"""The built-in policies by kind. `fixed` has no function, and `tracking` has one for each estimator."""

from . import rivals
from .auto import auto
from .policy import PolicyFunction

KINDS: dict[str, PolicyFunction] = {
    "auto": auto,
    "gdk_sample": rivals.gdk_sample,
    "gamescope": rivals.gamescope,
    "kwin": rivals.kwin,
    "mutter": rivals.mutter,
    "dxvk": rivals.dxvk,
    "chromium": rivals.chromium,
}
ALL_KINDS = ("fixed", "tracking", *KINDS)
