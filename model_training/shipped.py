"""The float weights behind the shipped models, and their descriptions."""

from pathlib import Path

from edge_node.vision.model import Description
from protocol.vocabulary import Kind, Subject

WEIGHTS = {subject: Path(__file__).parent / "weights" / f"{subject}.safetensors" for subject in Subject}
SOUND_WEIGHTS = Path(__file__).parent / "weights" / "sound.safetensors"

DESCRIPTIONS = {
    Subject.BOARD: Description(
        subject=Subject.BOARD,
        version=2,
        kinds=(
            Kind.LIVE_KNOT,
            Kind.DEAD_KNOT,
            Kind.CRACKED_KNOT,
            Kind.CRACK,
            Kind.RESIN,
            Kind.PITH,
            Kind.QUARTZITY,
            Kind.MISSING_KNOT,
            Kind.STAIN,
            Kind.WORMHOLE,
        ),
        threshold=0.35,
        width=576,
        height=224,
        timber_px=538,
    ),
    Subject.PILE: Description(
        subject=Subject.PILE, version=1, kinds=(Kind.LOG_END,), threshold=0.3, width=640, height=640, timber_px=36
    ),
}
