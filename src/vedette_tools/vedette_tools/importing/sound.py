"""Reads a sound file, in any format that libsndfile knows, at a sensor's rate."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from vedette_core.arrays import Floats
from vedette_core.errors import VedetteError

MAX_SAMPLES = 1 << 28


def read_sound(file: Path, rate: float, *, mix: bool) -> tuple[Floats, list[str]]:
    """(n, C) samples at `rate` Hz with full scale at 1, and warnings. `mix` averages channels."""
    try:
        with file.open("rb") as content, soundfile.SoundFile(content) as sound:
            own_rate = sound.samplerate
            if sound.frames * sound.channels * max(1, rate / own_rate) > MAX_SAMPLES:
                raise VedetteError(
                    f"{file} is cut short, or has more than the limit of {MAX_SAMPLES:,} samples; "
                    "save it again, in shorter parts"
                )
            samples = sound.read(dtype="float32", always_2d=True)
            is_cut = re.search(r"^data : \d+ \(should be", sound.extra_info, re.MULTILINE)
    except soundfile.LibsndfileError as error:
        raise VedetteError(
            f"{file} cannot be read as sound ({error.error_string.rstrip('.')}); save it as WAV, "
            "FLAC or Ogg, or give `time` and `columns` if it is a table"
        ) from None
    if not len(samples):
        raise VedetteError(f"{file} holds no sound; remove it")
    if mix:
        samples = samples.mean(axis=1, keepdims=True)
    warnings = []
    if is_cut:
        warnings.append(f"{file} is shorter than its header says: {len(samples) / own_rate:.1f} s")
    if own_rate < rate:
        warnings.append(
            f"{file} is sampled at {own_rate} Hz, below the rig's {rate:g}, so it lacks every "
            f"frequency above {own_rate / 2:g} Hz"
        )
    up, down = (Fraction(rate).limit_denominator(100) / own_rate).as_integer_ratio()
    # Zeros beyond the ends would turn an offset, as a geophone has, into a click.
    return resample_poly(samples, up, down, padtype="edge").astype(np.float32), warnings
