"""The standards that a model is held to, each with what was measured."""

from dataclasses import asdict, dataclass, field
from typing import Any

from vedette_tools.evaluation.outcome import ORACLE, RIVAL, VEDETTE
from vedette_tools.evaluation.scores.accuracy import AccuracyTally
from vedette_tools.evaluation.trials.conditions import HEALTHY


@dataclass
class Target:
    """`met` and `aim_met` are None where this run cannot tell. `values` are shares of one."""

    key: str
    name: str
    must: str
    aim: str
    measured: str = (
        "not measured: its faults were not tried, or the recordings are too few or short"
    )
    met: bool | None = None
    aim_met: bool | None = None
    values: dict[str, Any] = field(default_factory=dict)


def judge_targets(tally: AccuracyTally, report: dict[str, Any]) -> list[dict[str, Any]]:
    targets = (
        _healthy(tally, report),
        _half_broken(tally, report),
        _left_out(tally, report),
        _severe(report),
        _false_alarms(report),
        _wrong(report),
    )
    return [asdict(target) for target in targets]


def best_baseline(scores: dict[str, Any]) -> str:
    baselines = (method for method in scores if method not in (VEDETTE, ORACLE))
    return max(baselines, key=lambda method: scores[method]["accuracy"])


def _against_the_best(scores: dict[str, Any]) -> dict[str, Any]:
    best = best_baseline(scores)
    return {
        "vedette": scores[VEDETTE]["accuracy"],
        "best_name": best,
        "best": scores[best]["accuracy"],
    }


def _healthy(tally: AccuracyTally, report: dict[str, Any]) -> Target:
    target = Target("healthy", "all sensors healthy", "within 1 point of the best baseline", "")
    values = target.values = _against_the_best(report["healthy"])
    values["lead_interval"] = tally.lead_interval(None, values["best_name"])
    target.measured = "{vedette:.1%}; best baseline {best:.1%} ({best_name})".format(**values)
    target.met = values["vedette"] >= values["best"] - 0.01
    return target


def _half_broken(tally: AccuracyTally, report: dict[str, Any]) -> Target:
    name = f"{tally.half} of {len(report['sensors'])} sensors faulty"
    target = Target("half_broken", name, "above every baseline", "within 2 points of the oracle")
    if scores := report["half_broken"]["scores"]:
        values = target.values = _against_the_best(scores) | {"oracle": scores[ORACLE]["accuracy"]}
        weights = tally.select(lambda one: one.standard, tally.half.__eq__)
        values["lead_interval"] = tally.lead_interval(weights, values["best_name"])
        target.measured = (
            "{vedette:.1%}; best baseline {best:.1%} ({best_name}); oracle {oracle:.1%}"
        ).format(**values)
        target.met = values["vedette"] > values["best"]
        target.aim_met = values["vedette"] >= values["oracle"] - 0.02
    return target


def _left_out(tally: AccuracyTally, report: dict[str, Any]) -> Target:
    target = Target(
        "left_out",
        "fault kinds left out of training",
        f"5 points above {RIVAL}",
        "half its loss of accuracy",
    )
    working = max(2, len(report["sensors"])).__gt__  # At least one sensor still works.
    weights = tally.select(lambda one: one.left_out, working)
    faulty, healthy = tally.accuracies(weights), tally.accuracies(tally.only(HEALTHY))
    if not faulty:
        return target
    values = target.values = {
        "vedette": faulty[VEDETTE],
        "vedette_loss": healthy[VEDETTE] - faulty[VEDETTE],
        "accuracy": faulty,
    }
    target.measured = "{vedette:.1%}, a loss of {vedette_loss:.1%}; ".format(**values)
    if RIVAL not in faulty:
        target.measured += "--train-baselines adds the concatenation to compare with"
        return target
    values |= {"rival": faulty[RIVAL], "rival_loss": healthy[RIVAL] - faulty[RIVAL]}
    values["lead_interval"] = tally.lead_interval(weights, RIVAL)
    target.measured += "concatenation {rival:.1%}, a loss of {rival_loss:.1%}".format(**values)
    target.met = faulty[VEDETTE] >= faulty[RIVAL] + 0.05
    target.aim_met = 2 * (healthy[VEDETTE] - faulty[VEDETTE]) <= healthy[RIVAL] - faulty[RIVAL]
    return target


def _severe(report: dict[str, Any]) -> Target:
    target = Target(
        "severe", "severe faults flagged", "95% within 3 windows", "95% in the first window"
    )
    severe = report["severe"]
    if severe["cases"]:
        keys = ("within_3_windows", "first_window", "cases", "cases_like_healthy_data")
        target.values = {key: severe[key] for key in (*keys, "within_3_windows_of_all_cases")}
        target.measured = (
            "{within_3_windows:.1%} within 3 windows, {first_window:.1%} in the first ({cases} "
            "cases; {cases_like_healthy_data} more look like healthy data)"
        ).format(**severe)
        target.met = severe["within_3_windows"] >= 0.95
        target.aim_met = severe["first_window"] >= 0.95
    return target


def _false_alarms(report: dict[str, Any]) -> Target:
    target = Target("false_alarms", "false alarms", "2% of each sensor's windows", "0.5%")
    alarms = report["false_alarms"].items()
    if shares := {name: one["share"] for name, one in alarms if one["share"] is not None}:
        worst = max(shares, key=shares.__getitem__)
        mean = sum(shares.values()) / len(shares)
        target.values = {"worst_name": worst, "worst": shares[worst], "mean": mean}
        target.measured = f"{shares[worst]:.2%} on the worst sensor ({worst}); mean {mean:.2%}"
        target.met, target.aim_met = shares[worst] <= 0.02, shares[worst] <= 0.005
    return target


def _wrong(report: dict[str, Any]) -> Target:
    target = Target(
        "wrong",
        "one plausible but wrong sensor",
        "within 5 points of that sensor missing",
        "flagged in 95% of cases",
    )
    if {"wrong", "missing"} <= report["faults"].keys():
        wrong, missing = (
            report["faults"][kind]["by_count"]["1"][VEDETTE]["accuracy"]
            for kind in ("wrong", "missing")
        )
        # The jump where the wrong signal begins would give it away, so those windows do not count.
        flagged = report["detection"].get("wrong", {}).get("once_wholly_faulty") or 0.0
        target.values = {"wrong": wrong, "missing": missing, "flagged": flagged}
        target.measured = f"{wrong:.1%}; missing {missing:.1%}; flagged in {flagged:.0%} of cases"
        target.met, target.aim_met = wrong >= missing - 0.05, flagged >= 0.95
    return target
