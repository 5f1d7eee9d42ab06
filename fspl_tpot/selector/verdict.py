"""What a selection amounts to, in plain words. The terminal, ``explain`` and the page all use it."""

NO_SIGNAL = "No feature predicts the target better than chance."
#: In points: "as well as" needs an interval above minus the first, and the second is a large loss.
_AS_WELL, _LARGE_LOSS = 1, 5
#: A list is uncertain if other rows keep less than this share of it.
LEAST_AGREEMENT = 0.6


class NoSignalWarning(UserWarning):
    """No feature predicts the target better than chance.

    ``FSPLSelector`` warns so where no feature beats shuffled copies of itself, no selection
    beats a dummy model in cross-validation, and all features together do not beat shuffles either.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from fspl_tpot import FSPLSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     selector = FSPLSelector().fit(X, np.arange(200) % 2)
    >>> caught[0].category.__name__
    'NoSignalWarning'
    """



@dataclass(frozen=True)
class Verdict:
    """The facts about a selection. NaN is unknown, and a margin is half a 95% interval."""

    n_kept: int
    n_features: int
    scoring: str
    model: str
    has_signal: bool = True
    leaks: Sequence[str] = ()
    #: The best feature, if it is no copy of the target and yet predicts it suspiciously well.
    suspects: Sequence[str] = ()
    fdr: float | None = None
    n_related: int = 0
    score: float = math.nan
    score_of_all: float = math.nan
    dummy_score: float = math.nan
    #: Of the selection's lead over all features, and over a dummy model.
    margin: float = math.nan
    dummy_margin: float = math.nan
    #: The share of the list that other rows would keep too.
    agreement: float = math.nan
    where: str = "in cross-validation"

    @property
    def point(self) -> float:
        return one_point(self.scoring, self.dummy_score)

    @property
    def beats_guessing(self) -> bool:
        return self.has_signal and not self.score - self.dummy_score <= self.dummy_margin

    def show(self, score: float, sign: str = "") -> str:
        return show_score(score, self.point, sign)

    def headline(self) -> str:
        """The result in a sentence or two. It always says how many features are kept."""
        subject, is_one = f"{self.n_kept:,} of {self.n_features:,} features", self.n_kept == 1
        kept = f"{subject} {'is' if is_one else 'are'} kept"
        score, of_all = f"{score_title(self.scoring)} {self.show(self.score)}", self.show(self.score_of_all)
        if not self.has_signal:
            return f"{NO_SIGNAL} {kept}" + (", so that a pipeline can run." if self.n_kept else ".")
        if self.leaks:
            return f"{kept}, but the scores are meaningless: the target has a copy, {list_names(self.leaks)}."
        if self.fdr is not None:
            related = f"{self.n_related:,} of {self.n_features:,} features {'is' if self.n_related == 1 else 'are'} related"
            rate = f"at an estimated false discovery rate of {100 * self.fdr:g}%"
            return f"{related} to the target, {rate}." + f" {kept}." * (self.n_related != self.n_kept)
        if math.isnan(self.score):
            return f"{kept}."
        if not self.beats_guessing:
            guessing = f"against {self.show(self.dummy_score)} {self.where}"
            return f"{kept}, and {'does' if is_one else 'do'} not clearly beat guessing: {score} {guessing}."
        if self.n_kept == self.n_features or math.isnan(self.score_of_all):
            return f"{kept}: {score} {self.where}."
        lead, does = self.score - self.score_of_all, "does" if is_one else "do"
        against = f"all of them: {score} against {of_all} {self.where}"
        if lead - self.margin >= -_AS_WELL * self.point:
            return f"{subject} {does} {'better than' if lead > max(self.margin, self.point) else 'as well as'} {against}."
        if lead + self.margin < 0:
            return f"{subject} {does} less well than {against}, a cost of {self.show(-lead)}."
        return f"{subject} may do less well than {against}, and the cost may be up to {self.show(self.margin - lead)}."

    def concerns(self) -> list[str]:
        """What to be careful of, the gravest first."""
        loss = self.score_of_all - self.score
        is_usable = self.has_signal and not self.leaks
        cases = [
            (self.leaks, f"Drop {list_names(self.leaks or [''])} unless it is known at the time of prediction."),
            (not self.has_signal, "Do not rely on this selection."),
            (
                self.suspects,
                f"Possible leak: {list_names(self.suspects or [''])} alone predicts the target almost "
                "perfectly. Unless it is known at the time of prediction, the scores are meaningless.",
            ),
            (is_usable and not self.beats_guessing, "The kept features predict little."),
            (
                is_usable and loss > max(self.margin, _LARGE_LOSS * self.point),
                f"Much is lost: all features score {self.show(self.score_of_all)}, and these {self.show(self.score)}.",
            ),
            (is_usable and self.agreement < LEAST_AGREEMENT, self.stability()),
        ]
        return [text for applies, text in cases if applies]

    def caution(self) -> str:
        """The line under the headline."""
        concerns = self.concerns()
        return " ".join(["Be careful:", *concerns]) if concerns else "There is no concern."

    def stability(self) -> str:
        if math.isnan(self.agreement):
            return ""
        state = "uncertain" if self.agreement < LEAST_AGREEMENT else "fairly stable" if self.agreement < 0.9 else "stable"
        return f"The list is {state}: other rows would change about {1 - self.agreement:.0%} of it."


def judge(
    decision: Decision, shared: SharedSelections, downstream: DownstreamModel, columns: pd.DataFrame, fdr: float | None
) -> Verdict:
    """The verdict from a selector's own cross-validation."""
    data, kept = shared.data, columns[columns["kept"]]
    verdict = Verdict(len(kept), len(columns), downstream.scoring, downstream.title, decision.has_signal, data.leaks)
    verdict = replace(verdict, fdr=fdr, n_related=int((columns["q_value"] <= (fdr or 0)).sum()))
    if not decision.curve:
        return verdict
    by_size = {len(features): score for features, score in decision.curve}
    first, *others = np.sort(shared.evidence.strength)[::-1]
    # A noisy copy of the target stands far above the next feature. A good measurement does not.
    least = 0.93 if first > 3 * max(others[:1] or [0]) else 0.99
    if downstream.scorer is None and 1 in by_size and by_size[1].mean >= least and not data.leaks:
        verdict = replace(verdict, suspects=[str(columns["rank"].idxmin())])
    if score := next((s for features, s in decision.curve if features is decision.kept), None):
        whole = by_size[max(by_size)] if max(by_size) >= decision.n_distinct else None
        verdict = with_scores(verdict, score, whole, decision.dummy)
    chosen = kept.loc[kept["stage"] != "always_keep", "frequency"]
    return replace(verdict, agreement=chosen.mean() if fdr is None else math.nan)


def with_scores(verdict: Verdict, score: Score, whole: Score | None, dummy: Any) -> Verdict:
    """The verdict for the scores of the selection, of all features and of a dummy model."""
    verdict = replace(verdict, score=score.mean, dummy_score=dummy.mean, dummy_margin=2 * (score - dummy).standard_error)
    if whole is None:
        return verdict
    return replace(verdict, score_of_all=whole.mean, margin=2 * (score - whole).standard_error)


def explain_selection(selector: Any) -> Iterator[str]:
    """The verdict, the strongest features, what was dropped, and last the method."""
    columns, verdict = selector.columns_.sort_values("rank"), selector._verdict
    kept, dropped = columns[columns["kept"]], columns[~columns["kept"]]
    yield from (verdict.headline(), verdict.caution())
    if len(kept) and verdict.has_signal:
        yield f"{'The strongest are' if len(kept) > 1 else 'It is'} {list_names(kept.index)}."
        yield from [verdict.stability()] * (verdict.agreement >= LEAST_AGREEMENT)
        yield from _other_sizes(selector.curve_, verdict, int((kept["stage"] == "always_keep").sum()))
    reasons = dropped["reason"].where(~dropped["reason"].str.contains(" a copy of "), "")
    for reason, features in dropped.groupby(reasons.to_numpy(), sort=False):
        subject = "1 feature is dropped because it" if len(features) == 1 else f"{len(features):,} features are dropped because each"
        yield f"{subject} {reason or 'is a copy, or nearly a copy, of a kept feature'}: {list_names(features.index, 3)}."
    if not math.isnan(verdict.score):
        yield (
            f"{score_meaning(verdict.scoring, verdict.dummy_score)} The scores are those of "
            f"{verdict.model}. The same folds chose the size, so they are a little optimistic."
        )
    yield explain_method(selector)


def explain_method(selector: Any) -> str:
    """Which pipeline was used, and what chose it."""
    method = f"The method for this {selector.task_} task: {selector.best_spec_.describe()}."
    if selector.candidates is None or selector.recommendation_ is None:
        return method
    nearest = ", ".join(selector.recommendation_.nearest)
    return f"{method} The meta-model, whose nearest known tables are {nearest}, shortlisted it."


def _other_sizes(curve: pd.DataFrame, verdict: Verdict, n_required: int) -> Iterator[str]:
    """What the required features score alone, and what a short list would cost."""
    scores = curve.set_index("size")["score"]
    if n_required in scores and n_required and not math.isnan(verdict.score):
        added = verdict.show(verdict.score - scores[n_required], "+")
        others = f"the others add {added}" if verdict.n_kept > n_required else "no other adds to that"
        yield f"The required features alone score {verdict.show(scores[n_required])}, and {others}."
    costs = {size: verdict.score - scores[size] for size in (10, 50) if size in scores and size < verdict.n_kept}
    if costs and verdict.n_kept > 20:
        each = " and ".join(f"the best {size} would cost {verdict.show(max(cost, 0))}" for size, cost in costs.items())
        opening = "No small set will do" if min(costs.values()) > verdict.point else "With max_features"
        yield f"{opening}: {each}."
