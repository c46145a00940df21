"""Blocks of waveform: SampleBlock, and PCM in both packages called audio_common_msgs."""

from typing import Any

import numpy as np

from vedette_core.arrays import Array, Floats
from vedette_core.config.rig import SAMPLE_BLOCK, Sensor
from vedette_core.errors import MessageError
from vedette_core.limits import MAX_CHANNELS
from vedette_core.messages.fields import as_numbers, like

_FORMATS = {
    "U8": "u1",
    "S8": "i1",
    "S16LE": "<i2",
    "S16BE": ">i2",
    "S24LE": "<i4",
    "S32LE": "<i4",
    "F32LE": "<f4",
    "F64LE": "<f8",
}
_TYPED_ARRAYS = ("int16_data", "float32_data", "int32_data", "int8_data", "uint8_data")
_RATE_TOLERANCE = 0.01
_MP3_KILOBITS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
_MP3_RATES = (44100, 48000, 32000)


def read_waveform(sensor: Sensor, message: Any) -> Floats:
    """(n, C) float32. Integer audio is scaled to [-1, 1); a SampleBlock keeps its units."""
    owner, field, channels, rate = locate_samples(sensor, message)
    if rate and not abs(rate - sensor.rate) <= _RATE_TOLERANCE * sensor.rate:
        raise MessageError(f"its rate is {rate:g} Hz, but the rig says {sensor.rate:g}")
    samples = as_numbers(getattr(owner, field))
    if _is_bytes(sensor):
        samples = _unpack(samples, sensor.sample_format)
    if not 0 < channels <= MAX_CHANNELS or samples.size % channels:
        raise MessageError(f"{samples.size} samples do not make {channels} channels")
    if samples.dtype.kind != "f":
        middle, half = _span(samples.dtype)
        samples = (samples.astype(np.float32) - middle) / half
    return samples.astype(np.float32, copy=False).reshape(-1, channels)


def write_waveform(sensor: Sensor, message: Any, samples: Floats) -> None:
    """Store (n, C) samples, scaled as `read_waveform` gives them, in the message itself."""
    owner, field, _, _ = locate_samples(sensor, message)
    old = getattr(owner, field)
    dtype = np.dtype(_FORMATS[sensor.sample_format]) if _is_bytes(sensor) else as_numbers(old).dtype
    if dtype.kind != "f":
        middle, half = _span(dtype)
        samples = np.asarray(samples, float) * half + middle
    coded = like(np.empty(0, dtype), samples)
    if _is_bytes(sensor):
        coded = coded.view(np.uint8)
        if sensor.sample_format == "S24LE":
            coded = coded.reshape(-1, 4)[:, 1:]
    setattr(owner, field, like(old, coded))


def locate_samples(sensor: Sensor, message: Any) -> tuple[Any, str, int, float]:
    """The object and field that hold the samples, their channels, and their rate or 0."""
    try:
        if sensor.type == SAMPLE_BLOCK:
            return message, "data", message.channels, message.rate
        audio = getattr(message, "audio", message)
        if _is_bytes(sensor):
            len(audio.data)
            return audio, "data", sensor.channels, 0
        filled = (name for name in _TYPED_ARRAYS if len(getattr(audio.audio_data, name, ())))
        return audio.audio_data, next(filled, "int16_data"), audio.info.channels, audio.info.rate
    except AttributeError as error:
        raise MessageError(f"the message is not laid out as a {sensor.type}: {error}") from None


def _is_bytes(sensor: Sensor) -> bool:
    return sensor.type.endswith(("/AudioData", "/AudioDataStamped"))


def _span(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The value of silence, and the distance from there to full scale."""
    half = 2.0 ** (8 * dtype.itemsize - 1)
    return (half if dtype.kind == "u" else 0.0), half


def _unpack(data: Array, sample_format: str) -> Array:
    if _is_mp3(data.tobytes()):
        raise MessageError(
            "the audio is MP3; start audio_capture with format:=wave, so that it sends PCM"
        )
    dtype = np.dtype(_FORMATS[sample_format])
    width = 3 if sample_format == "S24LE" else dtype.itemsize
    if data.size % width:
        raise MessageError(f"{data.size} bytes are not {sample_format} samples; set sample_format")
    if width == 3:
        data = np.pad(data.reshape(-1, 3), ((0, 0), (1, 0))).ravel()
    return data.view(dtype)


def _is_mp3(data: bytes) -> bool:
    """Whether the bytes are whole MPEG layer III frames. A sync word alone also occurs in PCM."""
    if data[:4] in (b"ID3\x03", b"ID3\x04") and data[4:6] == b"\0\0":
        return True
    at = frames = 0
    while at + 4 <= len(data):
        if data[at] != 0xFF or data[at + 1] & 0xE6 != 0xE2:
            return False
        version, rate_index = data[at + 1] >> 3 & 3, data[at + 2] >> 2 & 3
        kilobits = _MP3_KILOBITS[version == 3][data[at + 2] >> 4]
        if version == 1 or rate_index == 3 or not kilobits:
            return False
        rate = _MP3_RATES[rate_index] // {3: 1, 2: 2, 0: 4}[version]
        at += (144_000 if version == 3 else 72_000) * kilobits // rate + (data[at + 2] >> 1 & 1)
        frames += 1
    return frames >= 3 or (frames > 0 and at == len(data))
