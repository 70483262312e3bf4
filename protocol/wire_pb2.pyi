from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNKNOWN: _ClassVar[Kind]
    LIVE_KNOT: _ClassVar[Kind]
    DEAD_KNOT: _ClassVar[Kind]
    CRACKED_KNOT: _ClassVar[Kind]
    MISSING_KNOT: _ClassVar[Kind]
    CRACK: _ClassVar[Kind]
    RESIN: _ClassVar[Kind]
    PITH: _ClassVar[Kind]
    QUARTZITY: _ClassVar[Kind]
    STAIN: _ClassVar[Kind]
    WORMHOLE: _ClassVar[Kind]
    ROT: _ClassVar[Kind]
    LOG_END: _ClassVar[Kind]

class Unusable(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    USABLE: _ClassVar[Unusable]
    OTHER: _ClassVar[Unusable]
    TOO_DARK: _ClassVar[Unusable]
    BLOWN_OUT: _ClassVar[Unusable]
    BLURRED: _ClassVar[Unusable]
    COVERED: _ClassVar[Unusable]
    FROZEN: _ClassVar[Unusable]
    TOO_SMALL: _ClassVar[Unusable]
    NO_BOARD: _ClassVar[Unusable]
    FOGGY: _ClassVar[Unusable]
    TOO_COARSE: _ClassVar[Unusable]

class Face(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TOP: _ClassVar[Face]
    BOTTOM: _ClassVar[Face]
UNKNOWN: Kind
LIVE_KNOT: Kind
DEAD_KNOT: Kind
CRACKED_KNOT: Kind
MISSING_KNOT: Kind
CRACK: Kind
RESIN: Kind
PITH: Kind
QUARTZITY: Kind
STAIN: Kind
WORMHOLE: Kind
ROT: Kind
LOG_END: Kind
USABLE: Unusable
OTHER: Unusable
TOO_DARK: Unusable
BLOWN_OUT: Unusable
BLURRED: Unusable
COVERED: Unusable
FROZEN: Unusable
TOO_SMALL: Unusable
NO_BOARD: Unusable
FOGGY: Unusable
TOO_COARSE: Unusable
TOP: Face
BOTTOM: Face

class Uplink(_message.Message):
    __slots__ = ("stream", "reports", "heartbeat", "previews", "goodbye", "replayed_through", "snapshot", "want", "probe", "crops")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_FIELD_NUMBER: _ClassVar[int]
    PREVIEWS_FIELD_NUMBER: _ClassVar[int]
    GOODBYE_FIELD_NUMBER: _ClassVar[int]
    REPLAYED_THROUGH_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    WANT_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    CROPS_FIELD_NUMBER: _ClassVar[int]
    stream: int
    reports: _containers.RepeatedCompositeFieldContainer[Entry]
    heartbeat: Heartbeat
    previews: _containers.RepeatedCompositeFieldContainer[Entry]
    goodbye: int
    replayed_through: int
    snapshot: Snapshot
    want: Want
    probe: int
    crops: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, stream: _Optional[int] = ..., reports: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., heartbeat: _Optional[_Union[Heartbeat, _Mapping]] = ..., previews: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., goodbye: _Optional[int] = ..., replayed_through: _Optional[int] = ..., snapshot: _Optional[_Union[Snapshot, _Mapping]] = ..., want: _Optional[_Union[Want, _Mapping]] = ..., probe: _Optional[int] = ..., crops: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("sequence", "body")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    body: bytes
    def __init__(self, sequence: _Optional[int] = ..., body: _Optional[bytes] = ...) -> None: ...

class Clock(_message.Message):
    __slots__ = ("boot_id", "monotonic_ms", "wall_ms")
    BOOT_ID_FIELD_NUMBER: _ClassVar[int]
    MONOTONIC_MS_FIELD_NUMBER: _ClassVar[int]
    WALL_MS_FIELD_NUMBER: _ClassVar[int]
    boot_id: int
    monotonic_ms: int
    wall_ms: int
    def __init__(self, boot_id: _Optional[int] = ..., monotonic_ms: _Optional[int] = ..., wall_ms: _Optional[int] = ...) -> None: ...

class Heartbeat(_message.Message):
    __slots__ = ("now", "run_id", "running_ms", "interval_ms", "look_interval_ms", "backlog", "dropped_through", "failed_pictures", "rejected_messages", "fault", "seen_frames", "missed_frames", "face", "temperature_c", "disk_free_bytes", "clock_offset_ms", "asleep_ms", "fresh_ms", "last_sequence", "settled_through", "gone", "earlier_runs", "orders_id", "orders_fault", "models")
    NOW_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUNNING_MS_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_MS_FIELD_NUMBER: _ClassVar[int]
    LOOK_INTERVAL_MS_FIELD_NUMBER: _ClassVar[int]
    BACKLOG_FIELD_NUMBER: _ClassVar[int]
    DROPPED_THROUGH_FIELD_NUMBER: _ClassVar[int]
    FAILED_PICTURES_FIELD_NUMBER: _ClassVar[int]
    REJECTED_MESSAGES_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    SEEN_FRAMES_FIELD_NUMBER: _ClassVar[int]
    MISSED_FRAMES_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_C_FIELD_NUMBER: _ClassVar[int]
    DISK_FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_OFFSET_MS_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_MS_FIELD_NUMBER: _ClassVar[int]
    FRESH_MS_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    SETTLED_THROUGH_FIELD_NUMBER: _ClassVar[int]
    GONE_FIELD_NUMBER: _ClassVar[int]
    EARLIER_RUNS_FIELD_NUMBER: _ClassVar[int]
    ORDERS_ID_FIELD_NUMBER: _ClassVar[int]
    ORDERS_FAULT_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    now: Clock
    run_id: int
    running_ms: int
    interval_ms: int
    look_interval_ms: int
    backlog: int
    dropped_through: int
    failed_pictures: int
    rejected_messages: int
    fault: str
    seen_frames: int
    missed_frames: int
    face: Face
    temperature_c: float
    disk_free_bytes: int
    clock_offset_ms: int
    asleep_ms: int
    fresh_ms: int
    last_sequence: int
    settled_through: int
    gone: _containers.RepeatedCompositeFieldContainer[Range]
    earlier_runs: _containers.RepeatedCompositeFieldContainer[Run]
    orders_id: int
    orders_fault: str
    models: _containers.RepeatedCompositeFieldContainer[ModelState]
    def __init__(self, now: _Optional[_Union[Clock, _Mapping]] = ..., run_id: _Optional[int] = ..., running_ms: _Optional[int] = ..., interval_ms: _Optional[int] = ..., look_interval_ms: _Optional[int] = ..., backlog: _Optional[int] = ..., dropped_through: _Optional[int] = ..., failed_pictures: _Optional[int] = ..., rejected_messages: _Optional[int] = ..., fault: _Optional[str] = ..., seen_frames: _Optional[int] = ..., missed_frames: _Optional[int] = ..., face: _Optional[_Union[Face, str]] = ..., temperature_c: _Optional[float] = ..., disk_free_bytes: _Optional[int] = ..., clock_offset_ms: _Optional[int] = ..., asleep_ms: _Optional[int] = ..., fresh_ms: _Optional[int] = ..., last_sequence: _Optional[int] = ..., settled_through: _Optional[int] = ..., gone: _Optional[_Iterable[_Union[Range, _Mapping]]] = ..., earlier_runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., orders_id: _Optional[int] = ..., orders_fault: _Optional[str] = ..., models: _Optional[_Iterable[_Union[ModelState, _Mapping]]] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("first", "last", "damaged")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    first: int
    last: int
    damaged: bool
    def __init__(self, first: _Optional[int] = ..., last: _Optional[int] = ..., damaged: _Optional[bool] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("ended", "running_ms")
    ENDED_FIELD_NUMBER: _ClassVar[int]
    RUNNING_MS_FIELD_NUMBER: _ClassVar[int]
    ended: Clock
    running_ms: int
    def __init__(self, ended: _Optional[_Union[Clock, _Mapping]] = ..., running_ms: _Optional[int] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("id", "settings", "models", "snapshot", "key_salt", "authority", "replaces")
    ID_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    KEY_SALT_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    REPLACES_FIELD_NUMBER: _ClassVar[int]
    id: int
    settings: str
    models: _containers.RepeatedCompositeFieldContainer[Rollout]
    snapshot: int
    key_salt: bytes
    authority: str
    replaces: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, id: _Optional[int] = ..., settings: _Optional[str] = ..., models: _Optional[_Iterable[_Union[Rollout, _Mapping]]] = ..., snapshot: _Optional[int] = ..., key_salt: _Optional[bytes] = ..., authority: _Optional[str] = ..., replaces: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Rollout(_message.Message):
    __slots__ = ("id", "judge", "sha256", "parts", "known_answer", "to_all")
    ID_FIELD_NUMBER: _ClassVar[int]
    JUDGE_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    KNOWN_ANSWER_FIELD_NUMBER: _ClassVar[int]
    TO_ALL_FIELD_NUMBER: _ClassVar[int]
    id: int
    judge: bool
    sha256: bytes
    parts: int
    known_answer: _containers.RepeatedScalarFieldContainer[float]
    to_all: bool
    def __init__(self, id: _Optional[int] = ..., judge: _Optional[bool] = ..., sha256: _Optional[bytes] = ..., parts: _Optional[int] = ..., known_answer: _Optional[_Iterable[float]] = ..., to_all: _Optional[bool] = ...) -> None: ...

class ModelState(_message.Message):
    __slots__ = ("rollout", "stage", "parts", "fault")
    class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        FETCHING: _ClassVar[ModelState.Stage]
        ON_TRIAL: _ClassVar[ModelState.Stage]
        IN_USE: _ClassVar[ModelState.Stage]
        ROLLED_BACK: _ClassVar[ModelState.Stage]
    FETCHING: ModelState.Stage
    ON_TRIAL: ModelState.Stage
    IN_USE: ModelState.Stage
    ROLLED_BACK: ModelState.Stage
    ROLLOUT_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    rollout: int
    stage: ModelState.Stage
    parts: int
    fault: str
    def __init__(self, rollout: _Optional[int] = ..., stage: _Optional[_Union[ModelState.Stage, str]] = ..., parts: _Optional[int] = ..., fault: _Optional[str] = ...) -> None: ...

class Want(_message.Message):
    __slots__ = ("sha256", "parts")
    SHA256_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    sha256: bytes
    parts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, sha256: _Optional[bytes] = ..., parts: _Optional[_Iterable[int]] = ...) -> None: ...

class ModelPart(_message.Message):
    __slots__ = ("sha256", "number", "content")
    SHA256_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    sha256: bytes
    number: int
    content: bytes
    def __init__(self, sha256: _Optional[bytes] = ..., number: _Optional[int] = ..., content: _Optional[bytes] = ...) -> None: ...

class Snapshot(_message.Message):
    __slots__ = ("request", "captured", "width", "height", "jpeg")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    request: int
    captured: Clock
    width: int
    height: int
    jpeg: bytes
    def __init__(self, request: _Optional[int] = ..., captured: _Optional[_Union[Clock, _Mapping]] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., jpeg: _Optional[bytes] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("captured", "width", "height", "view_id", "picture", "model_version", "looked_for", "unusable", "findings", "board", "pile", "origin")
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    VIEW_ID_FIELD_NUMBER: _ClassVar[int]
    PICTURE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    LOOKED_FOR_FIELD_NUMBER: _ClassVar[int]
    UNUSABLE_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    BOARD_FIELD_NUMBER: _ClassVar[int]
    PILE_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    captured: Clock
    width: int
    height: int
    view_id: int
    picture: str
    model_version: int
    looked_for: int
    unusable: Unusable
    findings: _containers.RepeatedCompositeFieldContainer[Finding]
    board: Board
    pile: Pile
    origin: int
    def __init__(self, captured: _Optional[_Union[Clock, _Mapping]] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., view_id: _Optional[int] = ..., picture: _Optional[str] = ..., model_version: _Optional[int] = ..., looked_for: _Optional[int] = ..., unusable: _Optional[_Union[Unusable, str]] = ..., findings: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ..., board: _Optional[_Union[Board, _Mapping]] = ..., pile: _Optional[_Union[Pile, _Mapping]] = ..., origin: _Optional[int] = ...) -> None: ...

class Board(_message.Message):
    __slots__ = ("box", "upright", "face", "trigger", "encoder", "encoder_span", "passing_ms", "lean", "tilt", "unseen", "abreast", "position", "from_file", "between")
    BOX_FIELD_NUMBER: _ClassVar[int]
    UPRIGHT_FIELD_NUMBER: _ClassVar[int]
    FACE_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    ENCODER_SPAN_FIELD_NUMBER: _ClassVar[int]
    PASSING_MS_FIELD_NUMBER: _ClassVar[int]
    LEAN_FIELD_NUMBER: _ClassVar[int]
    TILT_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_FIELD_NUMBER: _ClassVar[int]
    ABREAST_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    FROM_FILE_FIELD_NUMBER: _ClassVar[int]
    BETWEEN_FIELD_NUMBER: _ClassVar[int]
    box: _containers.RepeatedScalarFieldContainer[int]
    upright: bool
    face: Face
    trigger: int
    encoder: int
    encoder_span: int
    passing_ms: int
    lean: int
    tilt: int
    unseen: int
    abreast: int
    position: int
    from_file: bool
    between: bool
    def __init__(self, box: _Optional[_Iterable[int]] = ..., upright: _Optional[bool] = ..., face: _Optional[_Union[Face, str]] = ..., trigger: _Optional[int] = ..., encoder: _Optional[int] = ..., encoder_span: _Optional[int] = ..., passing_ms: _Optional[int] = ..., lean: _Optional[int] = ..., tilt: _Optional[int] = ..., unseen: _Optional[int] = ..., abreast: _Optional[int] = ..., position: _Optional[int] = ..., from_file: _Optional[bool] = ..., between: _Optional[bool] = ...) -> None: ...

class Pile(_message.Message):
    __slots__ = ("unchanged_since", "ends", "sway", "hidden", "marker")
    UNCHANGED_SINCE_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    SWAY_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_FIELD_NUMBER: _ClassVar[int]
    MARKER_FIELD_NUMBER: _ClassVar[int]
    unchanged_since: int
    ends: LogEnds
    sway: _containers.RepeatedScalarFieldContainer[int]
    hidden: _containers.RepeatedScalarFieldContainer[int]
    marker: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, unchanged_since: _Optional[int] = ..., ends: _Optional[_Union[LogEnds, _Mapping]] = ..., sway: _Optional[_Iterable[int]] = ..., hidden: _Optional[_Iterable[int]] = ..., marker: _Optional[_Iterable[int]] = ...) -> None: ...

class LogEnds(_message.Message):
    __slots__ = ("boxes", "confidences", "layers", "states", "tones", "cracks", "oxidation")
    BOXES_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCES_FIELD_NUMBER: _ClassVar[int]
    LAYERS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    TONES_FIELD_NUMBER: _ClassVar[int]
    CRACKS_FIELD_NUMBER: _ClassVar[int]
    OXIDATION_FIELD_NUMBER: _ClassVar[int]
    boxes: _containers.RepeatedScalarFieldContainer[int]
    confidences: bytes
    layers: _containers.RepeatedScalarFieldContainer[int]
    states: bytes
    tones: bytes
    cracks: bytes
    oxidation: bytes
    def __init__(self, boxes: _Optional[_Iterable[int]] = ..., confidences: _Optional[bytes] = ..., layers: _Optional[_Iterable[int]] = ..., states: _Optional[bytes] = ..., tones: _Optional[bytes] = ..., cracks: _Optional[bytes] = ..., oxidation: _Optional[bytes] = ...) -> None: ...

class Finding(_message.Message):
    __slots__ = ("kind", "confidence", "box", "outline", "alternatives")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    BOX_FIELD_NUMBER: _ClassVar[int]
    OUTLINE_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    confidence: int
    box: _containers.RepeatedScalarFieldContainer[int]
    outline: _containers.RepeatedScalarFieldContainer[int]
    alternatives: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., confidence: _Optional[int] = ..., box: _Optional[_Iterable[int]] = ..., outline: _Optional[_Iterable[int]] = ..., alternatives: _Optional[_Iterable[int]] = ...) -> None: ...

class Crops(_message.Message):
    __slots__ = ("crops",)
    CROPS_FIELD_NUMBER: _ClassVar[int]
    crops: _containers.RepeatedCompositeFieldContainer[Crop]
    def __init__(self, crops: _Optional[_Iterable[_Union[Crop, _Mapping]]] = ...) -> None: ...

class Crop(_message.Message):
    __slots__ = ("number", "width", "height", "jpeg", "finding", "others")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    number: int
    width: int
    height: int
    jpeg: bytes
    finding: Finding
    others: _containers.RepeatedCompositeFieldContainer[Finding]
    def __init__(self, number: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., jpeg: _Optional[bytes] = ..., finding: _Optional[_Union[Finding, _Mapping]] = ..., others: _Optional[_Iterable[_Union[Finding, _Mapping]]] = ...) -> None: ...

class Downlink(_message.Message):
    __slots__ = ("stream", "epoch", "reports", "previews", "answer", "part", "pause_ms", "nudge", "crops")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    PREVIEWS_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    PAUSE_MS_FIELD_NUMBER: _ClassVar[int]
    NUDGE_FIELD_NUMBER: _ClassVar[int]
    CROPS_FIELD_NUMBER: _ClassVar[int]
    stream: int
    epoch: int
    reports: _containers.RepeatedScalarFieldContainer[int]
    previews: _containers.RepeatedScalarFieldContainer[int]
    answer: Answer
    part: ModelPart
    pause_ms: int
    nudge: bool
    crops: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, stream: _Optional[int] = ..., epoch: _Optional[int] = ..., reports: _Optional[_Iterable[int]] = ..., previews: _Optional[_Iterable[int]] = ..., answer: _Optional[_Union[Answer, _Mapping]] = ..., part: _Optional[_Union[ModelPart, _Mapping]] = ..., pause_ms: _Optional[int] = ..., nudge: _Optional[bool] = ..., crops: _Optional[_Iterable[int]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("run_id", "running_ms", "highest_sequence", "pile", "received_ms", "phase_ms", "orders", "lacking")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUNNING_MS_FIELD_NUMBER: _ClassVar[int]
    HIGHEST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PILE_FIELD_NUMBER: _ClassVar[int]
    RECEIVED_MS_FIELD_NUMBER: _ClassVar[int]
    PHASE_MS_FIELD_NUMBER: _ClassVar[int]
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    LACKING_FIELD_NUMBER: _ClassVar[int]
    run_id: int
    running_ms: int
    highest_sequence: int
    pile: bool
    received_ms: int
    phase_ms: int
    orders: Orders
    lacking: _containers.RepeatedCompositeFieldContainer[Range]
    def __init__(self, run_id: _Optional[int] = ..., running_ms: _Optional[int] = ..., highest_sequence: _Optional[int] = ..., pile: _Optional[bool] = ..., received_ms: _Optional[int] = ..., phase_ms: _Optional[int] = ..., orders: _Optional[_Union[Orders, _Mapping]] = ..., lacking: _Optional[_Iterable[_Union[Range, _Mapping]]] = ...) -> None: ...
