"""Each run's verdict against its controls, on every set of speakers."""

from collections import defaultdict
from collections.abc import Mapping

from cogledger.catalog.families.control import ALL_CONFOUNDERS, PLUS_SPEECH
from cogledger.catalog.selection import is_reference_control
from cogledger.evaluation.headline import Headline
from cogledger.evaluation.verdicts import compute_control_tests
from cogledger.results.sets import EvaluationSet
from cogledger.results.types import Verdict


def compute_verdicts(
    estimates: Mapping[EvaluationSet, Mapping[str, Headline]], target_keys: Mapping[str, str]
) -> dict[str, Verdict]:
    """Return the verdict of each run that has a control, by name.

    Args:
        estimates: By set, beginning with cross-validation, and then by run.
        target_keys: Each run's target, with its contrast.

    Raises:
        UserError: A run and one of its controls differ in their folds.
    """
    verdicts: dict[str, Verdict] = {}
    for evaluation_set, set_estimates in estimates.items():
        controls = _assign_controls({name: target_keys[name] for name in set_estimates})
        for name, result in compute_control_tests(set_estimates, controls).items():
            test = result.test
            verdict = Verdict(
                control=result.control,
                controls=controls[name],
                beats=result.beats,
                metric=test.metric,
                difference=test.difference,
                low=test.low,
                high=test.high,
                p=result.corrected_p,
                p_uncorrected=test.p,
            )
            if evaluation_set.kind == "cv":
                verdicts[name] = verdict
            elif evaluation_set.kind == "external":
                verdicts[name].setdefault("external", {})[evaluation_set.corpus] = verdict
            else:
                verdicts[name][evaluation_set.kind] = verdict
    return verdicts


def _assign_controls(target_keys: Mapping[str, str]) -> dict[str, list[str]]:
    """A control plus speech must beat its base and control/all, and a method every control."""
    references = defaultdict(list)
    for name in sorted(filter(is_reference_control, target_keys)):
        references[target_keys[name]].append(name)
    controls = {
        name: [
            c
            for c in references[key]
            if PLUS_SPEECH not in name
            or c == name.replace(PLUS_SPEECH, "")
            or c.startswith(ALL_CONFOUNDERS)
        ]
        for name, key in target_keys.items()
        if not is_reference_control(name)
    }
    return {name: names for name, names in controls.items() if names}
