"""Whether any feature predicts the target better than chance."""

from dataclasses import replace

from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selection.evidence import joint_p_value, weigh_evidence
from fspl_tpot.selector.curve import Curve, lower_bound

#: A test shows a signal if its p-value or q-value is this low.
_SIGNAL_P_VALUE = 0.03
#: Any set on the curve shows a signal if it beats guessing by this many standard errors.
_STANDARD_ERRORS_OF_ANY_SET = 4.0
#: The set of all features is not the best of many, so it needs fewer.
_STANDARD_ERRORS_OF_ALL_FEATURES = 2.5


def finds_signal(cache: SelectionCache, curve: Curve) -> bool:
    """Whether a test or any set on the curve shows a signal. The cheap questions come first."""
    evidence = cache.evidence
    if evidence.q_values.min() <= _SIGNAL_P_VALUE:
        return True
    if _any_set_beats_guessing(curve):
        return True
    if required_features_have_signal(cache):
        return True
    return bool(joint_p_value(cache.data, evidence.order) <= _SIGNAL_P_VALUE)


def all_features_beat_guessing(curve: Curve) -> bool:
    """For a curve whose last set holds all features."""
    if curve.dummy is None:
        return False
    lead = curve.scores[-1] - curve.dummy
    return lower_bound(lead, _STANDARD_ERRORS_OF_ALL_FEATURES) > 0


def _any_set_beats_guessing(curve: Curve) -> bool:
    if curve.dummy is None:
        return False
    leads = (score - curve.dummy for score in curve.scores)
    return any(lower_bound(lead, _STANDARD_ERRORS_OF_ANY_SET) > 0 for lead in leads)


def required_features_have_signal(cache: SelectionCache) -> bool:
    """The selector's tests take the required features as given, so these get their own."""
    required = cache.data.required
    if not required:
        return False
    evidence = weigh_evidence(replace(cache.data, required=()), cache.mask(required))
    return bool(evidence.q_values.min() <= _SIGNAL_P_VALUE)
