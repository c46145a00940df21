import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from vedette_core.bags import message_type, new_message
from vedette_core.errors import MessageError, VedetteError
from vedette_core.messages.fields import field_names

STORE = get_typestore(Stores.LATEST)
NUMBERS = ["bool", "uint8", "int16", "int32", "float32", "int64", "float64"]
SEPARATOR = "\n" + "=" * 80 + "\n"


def random_value(types, field, rng):
    kind, detail = field
    if kind == Nodetype.NAME:
        return {name: random_value(types, member, rng) for name, member in types[detail][1]}
    if kind == Nodetype.BASE:
        top = 2 if detail[0] == "bool" else 100
        return (
            "é" * rng.integers(3) + "a" * rng.integers(3)
            if detail[0] == "string"
            else int(rng.integers(top))
        )
    length = detail[1] if kind == Nodetype.ARRAY else rng.integers(min(detail[1] or 3, 3) + 1)
    return [random_value(types, detail[0], rng) for _ in range(length)]


def plain(value):
    if isinstance(value, list | np.ndarray):
        return [plain(item) for item in value]
    return {name: plain(getattr(value, name)) for name in field_names(value)} or value


def check_against_rosbags(store, known, seed):
    rng = np.random.default_rng(seed)
    content = random_value(store.fielddefs, (Nodetype.NAME, known.name), rng)
    for little_endian in (True, False):
        data = store.serialize_cdr(known.new(**content), known.name, little_endian=little_endian)
        assert plain(known.decode(bytes(data))) == content


@pytest.mark.parametrize("package", ["sensor_msgs", "nav_msgs", "geometry_msgs", "std_msgs"])
def test_standard_types_decode_what_rosbags_encodes(package):
    names = [name for name in STORE.fielddefs if name.startswith(package)]
    assert len(names) > 5
    for name in names:
        known = message_type(name, STORE.generate_msgdef(name, ros_version=2)[0])
        for seed in range(3):
            check_against_rosbags(STORE, known, seed)


def definitions(*extra_types):
    fields = st.tuples(
        st.sampled_from([*NUMBERS, "string", *extra_types]), st.sampled_from(["", "[]", "[3]"])
    )
    return st.lists(fields, min_size=1, max_size=6).map(
        lambda chosen: "\n".join(f"{name}{size} f{n}" for n, (name, size) in enumerate(chosen))
    )


@given(definitions("Inner"), definitions(), st.integers(0, 99))
def test_any_mix_of_alignments_decodes(outer, inner, seed):
    text = f"{outer}{SEPARATOR}MSG: lab/Inner\n{inner}"
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(text, "lab/msg/Outer"))
    check_against_rosbags(store, message_type("lab/msg/Outer", text), seed)


def test_every_shortened_message_is_refused():
    known = message_type("sensor_msgs/msg/JointState")
    data = known.encode(known.new(name=["a", "bc"], position=[1, 2], effort=[3, 4]))
    for length in range(len(data)):
        with pytest.raises(MessageError, match="not a sensor_msgs/msg/JointState"):
            known.decode(data[:length])
    with pytest.raises(MessageError):
        known.decode(data + bytes(16))


def test_an_idl_definition():
    idl = "module lab { module msg { struct Level { double metres; }; }; };"
    text = f"{'=' * 80}\nIDL: lab/msg/Level\n{idl}"
    known = message_type("lab/msg/Level", text)
    assert known.decode(known.encode(known.new(metres=1.5))).metres == 1.5


def test_a_type_from_a_sourced_workspace(tmp_path, monkeypatch):
    folder = tmp_path / "share/my_robot/msg"
    folder.mkdir(parents=True)
    (folder / "Foot.msg").write_text("# Contact\nstd_msgs/Header header\nToe[2] toes\n")
    (folder / "Toe.msg").write_text("float32 force\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert "MSG: my_robot/Toe\nfloat32 force" in message_type("my_robot/msg/Foot").definition


@pytest.mark.parametrize("definition", ["?!", "Loop[] again"])
def test_a_bad_definition_is_refused(definition):
    with pytest.raises(VedetteError, match="definition of lab/msg/Loop cannot be used"):
        message_type("lab/msg/Loop", definition)


def test_unknown_types_and_fields_are_named():
    with pytest.raises(VedetteError, match="source the workspace"):
        new_message("lab/msg/Absent")
    with pytest.raises(VedetteError, match="did you mean 'data'"):
        new_message("std_msgs/msg/Float32", date=1.0)
