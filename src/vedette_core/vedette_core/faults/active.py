"""One fault at work on one sensor."""

import zlib
from dataclasses import replace

import numpy as np

from vedette_core.arrays import Array, Bools, Floats
from vedette_core.config.rig import Rig
from vedette_core.errors import VedetteError
from vedette_core.faults.kinds import KINDS, Parameters, Rows
from vedette_core.faults.samples import Samples
from vedette_core.faults.spec import Fault
from vedette_core.messages.fields import like
from vedette_core.units import SECOND, to_ns


class ActiveFault:
    """Give it a sensor's samples in order of arrival: all at once, or in pieces of any size.

    Levels such as the SNR refer to the healthy samples so far, so nothing is known in advance.
    """

    def __init__(
        self,
        fault: Fault,
        rig: Rig,
        name: str,
        start_ns: int,
        seed: int,
        donor: Array | None = None,
    ) -> None:
        self._name, self._kind = name, KINDS[fault.kind]
        self._onset_ns = start_ns + to_ns(fault.start)
        self._end_ns = np.iinfo(np.int64).max if fault.end is None else start_ns + to_ns(fault.end)
        rng = np.random.default_rng([seed, zlib.crc32(f"{name}:{fault.kind}".encode())])
        amount = fault.amount if fault.amount is not None else self._kind.amount or 0
        self._params = Parameters(amount, rig.window_ns(name) / SECOND, rng, donor)
        self._sums: Floats | None = None
        self._held: Array | None = None
        self._rows_seen = self._rows_changed = self._released_ns = 0

    def lasts_at(self, time_ns: int) -> bool:
        return self._onset_ns <= time_ns < self._end_ns

    def apply(self, samples: Samples) -> Samples:
        """The next samples with the fault in them: changed, thinned out or delayed."""
        if not len(samples):
            return samples
        inside = (samples.arrivals >= self._onset_ns) & (samples.arrivals < self._end_ns)
        if self._kind.late:
            return self._delayed(samples, inside)
        if self._kind.lose:
            seconds = (samples.arrivals - self._onset_ns) / SECOND
            return samples.only(~(inside & self._kind.lose(seconds, self._params)))
        return self._changed(samples, inside)

    def _delayed(self, samples: Samples, inside: Bools) -> Samples:
        # A link keeps its order, so messages queue behind the last delayed one.
        arrivals = samples.arrivals + inside * to_ns(self._params.amount)
        arrivals = np.maximum.accumulate(np.maximum(arrivals, self._released_ns))
        self._released_ns = int(arrivals[-1])
        return replace(samples, arrivals=arrivals)

    def _changed(self, samples: Samples, inside: Bools) -> Samples:
        values, counts = samples.values, samples.counts
        if not len(values) or not self._accepts_shape(values):
            return samples
        mean, power = self._levels(values)
        chosen = np.flatnonzero(np.repeat(inside, counts))
        if not len(chosen):
            self._held = values[-1].copy()
            return samples
        if not self._rows_changed and (chosen[0] or self._held is None):
            self._held = values[max(chosen[0] - 1, 0)].copy()
        place_in_block = np.arange(len(values)) - np.repeat(np.cumsum(counts) - counts, counts)
        seconds = np.repeat(samples.arrivals - self._onset_ns, counts) / SECOND
        seconds += place_in_block / samples.sensor.rate
        working = np.result_type(values.dtype, np.float32)
        assert self._kind.change and self._held is not None
        rows = Rows(
            values=values[chosen].astype(working, copy=False),
            seconds=seconds[chosen].reshape(-1, *[1] * (values.ndim - 1)).astype(working),
            index=self._rows_changed + np.arange(len(chosen)),
            mean=mean[chosen].astype(working),
            power=power[chosen].astype(working),
            held=self._held.astype(working),
        )
        self._rows_changed += len(chosen)
        result = values.copy()
        with np.errstate(all="ignore"):  # A driver's own NaN or infinity passes through.
            faulty = self._kind.change(rows, self._params)
            stored = samples.quantiser.fit(faulty) if samples.quantiser else like(values, faulty)
            result[chosen] = stored.reshape(rows.values.shape)
        return replace(samples, values=result)

    def _accepts_shape(self, values: Array) -> bool:
        """A message of an odd shape passes unchanged, for its generator to report."""
        shape, donor = values.shape[1:], self._params.donor
        if self._held is not None and self._held.shape != shape:
            if self._rows_seen > 1:
                return False
            self._held, self._sums, self._rows_seen, self._rows_changed = None, None, 0, 0
        if donor is not None and donor.shape[1:] != shape:
            raise VedetteError(
                f"fault on {self._name!r}: its samples have shape {shape}, and the other bag's "
                f"have {donor.shape[1:]}; name a bag of the same rig"
            )
        return True

    def _levels(self, values: Array) -> Floats:
        """The mean and mean square up to each row: of each channel, or of a picture as a whole."""
        if values.dtype.kind == "f":
            values = np.where(np.abs(values) < 1e18, values, 0)
        if values.ndim > 2:
            pixels = values.reshape(len(values), -1)
            totals = pixels.sum(1, np.float64), np.einsum("ij,ij->i", pixels, pixels, dtype="f8")
            moments = np.reshape(totals, (2, -1, *[1] * (values.ndim - 1))) / pixels.shape[1]
        else:
            moments = np.array([values, np.square(values, dtype=np.float64)])
        if self._sums is not None:
            moments[:, 0] += self._sums
        sums = np.cumsum(moments, axis=1)
        self._sums = sums[:, -1]
        seen = self._rows_seen + np.arange(1, len(values) + 1)
        self._rows_seen += len(values)
        return sums / seen.reshape(-1, *[1] * (values.ndim - 1))
