"""The settings of a node that its own file and the aggregator can both give. The aggregator's hold."""

from pydantic import Field

from protocol.typed_file import TypedFile
from protocol.vocabulary import Face, Keyword, Subject

DAY_S = 86_400


class Join(Keyword):
    FRAMES = "frames"  # that overlap
    STRIPS = "strips"  # that lie end to end
    OFF = "off"


class Tuning(TypedFile):
    look_interval_s: float | None = Field(
        default=None,
        ge=0.001,
        le=DAY_S,
        description="Time between a camera's looks: by default 1 on a line, 600 at a pile. From a video, by default, "
        "every frame is taken. A node that joins takes every frame, and reports this often (20) while no board passes.",
    )
    longest_look_interval_s: float | None = Field(
        default=None,
        ge=0.001,
        le=DAY_S,
        description="While a pile does not change, the interval doubles up to this: by default to four times the "
        "usual one for a node that sleeps, and not at all for another.",
    )
    fresh_s: float | None = Field(
        default=None, ge=0.001, le=30 * DAY_S, description="How long a look is fresh; by default three intervals."
    )
    sleep: bool = Field(default=False, description="On a battery: leave the network between looks.")
    face: Face = Field(default=Face.TOP, description="The face of the boards that this camera sees.")
    join: Join | None = Field(
        default=None,
        description="How pictures make boards: `frames` that overlap, `strips` that lie end to end, or `off` if each "
        "shows its own. By default `off` for a folder, and otherwise `frames`.",
    )
    mirrored: bool = Field(
        default=False, description="This camera sees boards that lie side by side in the opposite order."
    )
    min_confidence: float | None = Field(default=None, ge=0.01, lt=1, description="By default the model's threshold.")
    unknowns: bool = Field(default=True, description="On a line: report what is neither sound nor a known defect.")
    preview_interval_s: float = Field(
        default=60,
        ge=0,
        description="The least time between two small pictures for the page. 0 sends one with every report.",
    )
    crop_kb_per_hour: float = Field(
        default=2000,
        ge=0,
        le=1e6,
        description="The budget for crops of doubtful and unknown defects, which go to the pool. 0 sends none.",
    )
    heartbeat_s: float = Field(default=10, ge=0.1, le=3600, description="A node is down after three missed heartbeats.")
    outbox_mb: float = Field(default=256, ge=0.01, le=1e6, description="How much the outbox may hold.")


def misfit(tuning: Tuning, watches: Subject) -> str | None:
    if tuning.join not in (None, Join.OFF) and watches is Subject.PILE:
        return "join: only a line's pictures can be joined, and this node watches a pile"
    return None
