"""The lifecycle node that every Vedette node is built on."""

import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType  # type: ignore[attr-defined, unused-ignore]
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from std_msgs.msg import Header

from vedette_core.config.rig import Rig, kind_of, load_rig
from vedette_core.errors import VedetteError
from vedette_core.missing import explain_missing
from vedette_core.models.folder import read_model_folder
from vedette_core.ros import internals, pacing
from vedette_core.ros.diagnostics import Reporter, Status
from vedette_core.ros.inlet import Callback, Inlet
from vedette_core.ros.pump import Pump
from vedette_core.ros.topics import RELIABLE, mismatch, type_name_of

_POLICIES = (
    QoSPolicyKind.HISTORY,
    QoSPolicyKind.DEPTH,
    QoSPolicyKind.RELIABILITY,
    QoSPolicyKind.DURABILITY,
)


class ManagedNode(LifecycleNode):
    """A subclass declares its parameters in `__init__` and fills in the hooks below.

    While active, the node has one thread of its own, which runs its message callbacks, `advance`
    and `statuses`. The other hooks run while that thread does not, so nothing needs a lock, and a
    slow node holds up no other in its process. An inactive node subscribes to nothing.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.problem = ""
        # How much of its input, in time, this node's queues hold without loss.
        self.queue_ns = pacing.LONGEST_LEAD_NS
        # A node whose work has an end calls `finish`, after setting `failure` if it went wrong.
        self.finish: Callable[[], None] = lambda: None
        self.failure = ""
        self._choices: dict[str, Sequence[str]] = {}
        self._own_publishers: list[Any] = []
        self._overridable: set[str] = set()
        self._pump: Pump | None = None
        self._thread: threading.Thread | None = None
        self._heard: dict[int, int] = {}
        self._restarts = 0
        self._starting = False
        self._reporter = Reporter(self)
        self._idle_timer = self.create_timer(
            1.0, self._while_idle, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self.add_on_set_parameters_callback(self._check_parameters)
        self.declare("autostart", True, "Configure and activate at start-up.")
        self.declare("pace_player", False, "Make the bag player wait for this node.")
        self._drop_rclpy_clock()
        internals.check(self)

    # The hooks.

    def load(self) -> None:
        """On configure: read parameters and files. A VedetteError fails the transition."""

    def connect(self) -> None:
        """On activate: start from fresh state, and call `listen` and `advertise`."""

    def unload(self) -> None:
        """On cleanup: let go of what `load` took."""

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` next has work. With None, it is called whenever the node wakes."""
        return None

    def advance(self, now_ns: int) -> None:
        """Do what is due by now."""

    def rewind(self) -> None:
        """/clock has gone back, as when a bag loops: forget what belongs to the old timeline."""

    def statuses(self) -> list[Status]:
        """Once a second: a status for each part, and at most one, with no part, for the node."""
        return []

    def problems(self) -> list[str]:
        """Once a second, after `statuses`: what is wrong with the node, for the log too."""
        return []

    # For subclasses to call.

    def declare(
        self,
        name: str,
        default: Any,
        description: str,
        *,
        choices: Sequence[str] = (),
        between: tuple[float, float] | None = None,
    ) -> None:
        """Add a parameter. Values outside `choices` or `between` are refused."""
        descriptor = ParameterDescriptor(description=description)
        if choices:
            self._choices[name] = choices
            descriptor.additional_constraints = f"one of: {', '.join(choices)}"
        if between:
            low, high = between
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        self.declare_parameter(name, default, descriptor)

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def path_setting(self, name: str) -> Path | None:
        """A parameter as a path with `~` expanded; None if it is empty."""
        return Path(self.setting(name)).expanduser() if self.setting(name) else None

    def load_rig(self, *, as_trained: bool = False) -> Rig:
        """The `rig` parameter's rig, or else the one inside the `model` parameter's folder.

        With `as_trained`, a rig file's sensors read messages as those of the model do.
        """
        path, folder = self.path_setting("rig"), self.path_setting("model")
        if path and not (folder and as_trained):
            return load_rig(path)
        if not folder:
            raise VedetteError(
                "set the `rig` parameter to a rig file, or `model` to a model folder"
            )
        # The rig has a version of its own, so the rest of the folder may be of any format.
        model = read_model_folder(folder, kind="fusion", newest_format=sys.maxsize)
        trained = Rig.model_validate(model.details["rig"])
        return load_rig(path).read_as(trained) if path else trained

    def listen(
        self,
        message_type: Any,
        topic: str,
        callback: Callback,
        qos: QoSProfile = RELIABLE,
        *,
        raw: bool = False,
    ) -> Inlet:
        """Call `callback(message, arrival_ns)` until the node is deactivated. `raw` gives bytes."""
        assert self._pump, "listen belongs in connect"
        overrides = self._overrides(topic, "subscription")  # rclpy writes them into the profile.
        inlet = self._pump.listen(
            message_type, topic, callback, copy(qos), raw=raw, qos_overriding_options=overrides
        )
        override = f"qos_overrides.{inlet.subscription.topic_name}.subscription.reliability"
        inlet.follows_publishers = (
            kind_of(type_name_of(message_type)) == "image"
            and qos.reliability == ReliabilityPolicy.BEST_EFFORT
            and override not in internals.overridden_parameters(self)
        )
        return inlet

    def advertise(self, message_type: Any, topic: str, qos: QoSProfile = RELIABLE) -> Any:
        """A publisher that lasts until the node is deactivated."""
        overrides = self._overrides(topic, "publisher")
        self._own_publishers.append(
            self.create_publisher(message_type, topic, copy(qos), qos_overriding_options=overrides)
        )
        return self._own_publishers[-1]

    def reconnect(self) -> None:
        """From the node's own thread: handle nothing more, then deactivate and activate."""
        assert self._pump
        self._pump.stop()
        self._wake_idle_timer()

    def batch_until(self, time_ns: int) -> None:
        """Let messages wait, and come in batches, until then."""
        if self._pump:
            self._pump.batching_until_ns = time_ns

    def now_ns(self) -> int | None:
        """The node's time; None while inactive, or until /clock has been heard."""
        return self._pump.now_ns() if self._pump else None

    def start(self) -> None:
        """Configure and activate, or raise the cause."""
        self._starting = True
        for transition in (self.trigger_configure, self.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                raise VedetteError(f"{self.get_name()} {self.problem}")
        self._starting = False

    # The lifecycle.

    def on_configure(self, state: Any) -> Any:
        return self._attempt("configure", self.load, undo=self.unload)

    def on_activate(self, state: Any) -> Any:
        return self._attempt("activate", self._activate, undo=self._deactivate)

    def on_deactivate(self, state: Any) -> Any:
        return self._attempt("deactivate", self._deactivate)

    def on_cleanup(self, state: Any) -> Any:
        return self._attempt("clean up", self.unload)

    def on_shutdown(self, state: Any) -> Any:
        self._deactivate()
        return self._attempt("shut down", self.unload)

    def destroy_node(self) -> None:
        self._deactivate()
        super().destroy_node()

    def _attempt(
        self, verb: str, step: Callable[[], None], undo: Callable[[], None] = lambda: None
    ) -> Any:
        """rclpy swallows a transition's exception, so its cause is logged here."""
        self.problem = ""
        try:
            step()
        except Exception as error:
            self.problem = f"cannot {verb}: {_cause(error)}"
            if not self._starting:
                self.get_logger().error(self.problem)
            undo()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _activate(self) -> None:
        self._drop_rclpy_clock()
        self._pump = Pump(self, sim_time=self.setting("use_sim_time"), on_rewind=self.rewind)
        self._heard.clear()
        self._connected = False
        self.connect()
        if self.setting("pace_player") and self.setting("use_sim_time"):
            permits = self.advertise(Header, pacing.TOPIC, pacing.LATEST)
            self._pump.on_progress = pacing.Pacer(permits, self.get_name(), self.queue_ns).reached
        self._idle_timer.cancel()
        self._thread = threading.Thread(target=self._work, args=[self._pump], daemon=True)
        self._thread.start()

    def _deactivate(self) -> None:
        if self._pump:
            self._pump.stop()
            if self._thread:
                self._thread.join()
            self._pump.close()
        while self._own_publishers:
            self.destroy_publisher(self._own_publishers.pop())
        self._pump = self._thread = None
        self._idle_timer.reset()

    def _work(self, pump: Pump) -> None:
        try:
            pump.run(self, lambda: self._report(pump))
        except Exception:
            self.get_logger().error(f"starting afresh after a fault: {traceback.format_exc()}")
            self._restarts += 1
            self._wake_idle_timer()

    def _wake_idle_timer(self) -> None:
        self._idle_timer.reset()
        if executor := self.executor:
            executor.wake()

    def _while_idle(self) -> None:
        if self._thread and not self._thread.is_alive():
            self.trigger_deactivate()
            self.trigger_activate()
        elif not self._thread:
            state = internals.lifecycle_state(self)
            status = Status("ERROR" if self.problem else "WARN", self.problem or state)
            status.values["state"] = state
            self._reporter.publish([status], None)

    def _report(self, pump: Pump) -> None:
        statuses = self.statuses()
        own = next((status for status in statuses if not status.part), Status("OK", "active"))
        self._connected = self._connected or pump.is_connected()
        own.values |= {"state": "active", "connected": self._connected, "restarts": self._restarts}
        problems = [self._silence(inlet) or inlet.describe_conflict() for inlet in pump.inlets]
        problems += self.problems()
        if pump.now_ns() is None:
            own.level, own.message = "WARN", "use_sim_time is set, but /clock is not published"
        if problem := "; ".join(filter(None, problems)):
            own.level, own.message = "ERROR", problem
            own.values["problem"] = True
            if problem != self.problem:
                self.get_logger().error(problem)
        self.problem = problem
        self._reporter.publish([own, *(s for s in statuses if s.part)], pump.now_ns())

    def _silence(self, inlet: Inlet) -> str:
        silent = self._heard.get(id(inlet), 0) == inlet.received
        self._heard[id(inlet)] = inlet.received
        return mismatch(self, inlet.subscription) if silent else ""

    def _check_parameters(self, parameters: list[Any]) -> Any:
        for parameter in parameters:
            choices = self._choices.get(parameter.name)
            if choices and parameter.value not in choices:
                reason = f"{parameter.name} is one of {', '.join(choices)}, not {parameter.value!r}"
                return SetParametersResult(successful=False, reason=reason)
            if parameter.name == "use_sim_time" and self._pump:
                return SetParametersResult(successful=False, reason="deactivate the node first")
        return SetParametersResult(successful=True)

    def _drop_rclpy_clock(self) -> None:
        """rclpy would run the executor for every tick of /clock. The pump reads it instead."""
        clock_topic = self.resolve_topic_name("/clock")
        for subscription in list(self.subscriptions):
            if subscription.topic_name == clock_topic:
                self.destroy_subscription(subscription)

    def _overrides(self, topic: str, role: str) -> QoSOverridingOptions:
        """The standard `qos_overrides` parameters.

        Once declared they are read-only, and would pin the first rig's QoS for every later one.
        So after the first time, only those that the user has set apply.
        """
        prefix = f"qos_overrides.{self.resolve_topic_name(topic)}.{role}."
        first = prefix not in self._overridable
        self._overridable.add(prefix)
        given = internals.overridden_parameters(self)
        return QoSOverridingOptions(
            [policy for policy in _POLICIES if first or prefix + policy.name.lower() in given]
        )


def _cause(error: Exception) -> str:
    """One line for what the user can mend, and otherwise the traceback."""
    if isinstance(error, ImportError):
        with suppress(ImportError):
            return explain_missing(error)
    if isinstance(error, VedetteError | OSError):
        return str(error)
    return "".join(traceback.format_exception(error))
