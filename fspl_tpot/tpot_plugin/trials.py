"""Handing TPOT's pipelines to the evaluator, and keeping the record, for both generations."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from fspl_tpot.learners.catalogue import LEARNERS
from fspl_tpot.learners.ensemble_selection import ModelRecipe, blend_candidates
from fspl_tpot.learners.gene import Gene
from fspl_tpot.runtime.errors import OutOfTime
from fspl_tpot.search.evaluator import Evaluator
from fspl_tpot.search.problem import Problem
from fspl_tpot.search.recipes import GeneMember, gene_recipe
from fspl_tpot.search.results import OFFSPRING, SEED, CVResult, Trial
from fspl_tpot.selection.filters import keep_count
from fspl_tpot.selection.fixed_selector import FilterEmbeddedSelector
from fspl_tpot.tpot_plugin.recipes import PipelineMember, Proposal
from fspl_tpot.tpot_plugin.search_setup import TPOTSetup
from fspl_tpot.tpot_plugin.seeds import genes_as_proposal
from fspl_tpot.tpot_plugin.steps import Steps, describe

#: The portfolio's genes are tried for at most this share of the time, and then vote.
_PORTFOLIO_TIME_SHARE = 0.55
#: Their vote may take this share of the time that is left for refits.
_VOTE_REFIT_SHARE = 0.8
#: A smaller difference between two scores is a rounding error.
_ROUNDING = 1e-12


class Trials:
    """Scores each pipeline once, and knows which one leads.

    Among many pipelines, the highest score is often luck. So the best of the seeds that are scored
    as ``protected`` keeps the lead against any pipeline that is not clearly better.
    """

    def __init__(
        self, problem: Problem, evaluator: Evaluator, setup: TPOTSetup, report: Callable[..., None]
    ) -> None:
        self.evaluator = evaluator
        self.deadline = evaluator.deadline
        #: What was scored and how it went, both by the proposal's key.
        self.proposals: dict[Hashable, Proposal] = {}
        self.done: dict[Hashable, Trial] = {}
        #: The key of each pipeline that took the lead, in turn.
        self.leaders: list[Hashable] = []
        self._problem = problem
        self._setup = setup
        self._report = report
        #: The best protected seed, which other pipelines have to beat clearly.
        self._protected: Trial | None = None
        self._generations_without_gain = 0

    @property
    def leader(self) -> Trial | None:
        return self.done[self.leaders[-1]] if self.leaders else None

    @property
    def has_stalled(self) -> bool:
        """Whether the highest score has not risen for ``early_stop`` generations."""
        patience = self._setup.early_stop
        return patience is not None and self._generations_without_gain >= patience

    def ranked(self) -> list[Hashable]:
        """The keys of the pipelines that have a score, best first."""
        scored = [key for key, trial in self.done.items() if trial.result.scores]
        return sorted(scored, key=lambda key: -round(self.done[key].result.mean, 12))

    def score_seeds(self) -> list[Steps]:
        """Score the user's seeds, the portfolio's vote and our other seeds, and return them all."""
        setup = self._setup
        self._score(setup.given_seeds, SEED, protected=not setup.cold)
        vote = self._score_portfolio()
        # Where there is a vote, the shortlist's pipelines have to beat it clearly too.
        self._score(setup.shortlist_seeds, SEED, protected=not vote)
        seeds = [*setup.given_seeds, *vote, *setup.shortlist_seeds]
        return list({seed.key: seed.steps for seed in seeds}.values())

    def score(self, pipelines: Sequence[Steps], origin: str) -> list[float]:
        """The score of each pipeline that TPOT proposes, or NaN.

        For ``early_stop``, each call with offspring counts as one generation.
        """
        best_before = self.ranked()[:1]
        proposals = [Proposal(steps) for steps in pipelines]
        self._score(proposals, origin, protected=False)
        if origin == OFFSPRING:
            self._generations_without_gain += 1
            if self.ranked()[:1] != best_before:
                self._generations_without_gain = 0
        return [self.done[proposal.key].result.mean_or_nan for proposal in proposals]

    def trial_of(self, proposal: Proposal, result: CVResult, origin: str = SEED) -> Trial:
        model = self._recipe(proposal)
        n_features = self._n_features(proposal.steps, model) if result.scores else 0
        text = describe(proposal.steps)
        return Trial(text, model, result, n_features, origin, self.deadline.elapsed)

    def _score(self, proposals: Sequence[Proposal], origin: str, *, protected: bool) -> None:
        distinct = {proposal.key: proposal for proposal in proposals}
        new = [proposal for key, proposal in distinct.items() if key not in self.done]
        results = self.evaluator.results(map(self._recipe, new))
        for result, proposal in zip(results, new, strict=True):
            self._record(proposal, result, origin, protected)
        self.deadline.check()

    def _score_portfolio(self) -> list[Proposal]:
        """Try the portfolio's genes for a while, and score their best vote, if there is one."""
        if not self._setup.portfolio:
            return []
        evaluator = self.evaluator
        models = (gene_recipe(gene, LEARNERS) for gene in self._portfolio_in_time())
        try:
            with self.deadline.until_interrupted():
                for _ in evaluator.results(models):
                    if evaluator.candidates:
                        evaluator.reserve_refit(0.0, with_ensemble=True)
                    self._report(self.deadline.elapsed / self.deadline.seconds, 1, "the portfolio")
        except OutOfTime:
            # With nothing scored, end the search. Its fallback, the portfolio's first gene, is a
            # better bet than whichever weak seed might still fit into the last moments.
            if not evaluator.candidates:
                raise
        candidates = [one for one in evaluator.candidates.values() if _can_be_written(one.recipe)]
        if not candidates:
            return []
        problem = self._problem
        seconds = _VOTE_REFIT_SHARE * self.deadline.refittable()
        blend = blend_candidates(candidates, problem.held_out.data, problem.scorer, seconds)
        proposal = genes_as_proposal(blend, problem.data.task)
        self._record(proposal, evaluator.result(self._recipe(proposal)), SEED, protected=True)
        return [proposal]

    def _portfolio_in_time(self) -> Iterator[Gene]:
        ends_at = _PORTFOLIO_TIME_SHARE * self.deadline.seconds
        for gene in self._setup.portfolio:
            if self.deadline.elapsed >= ends_at and self.evaluator.candidates:
                return
            yield gene

    def _recipe(self, proposal: Proposal) -> ModelRecipe:
        if proposal.genes is not None:
            return proposal.genes
        return ModelRecipe([PipelineMember(proposal.steps, self._setup.sort)], {})

    def _n_features(self, steps: Steps, model: ModelRecipe) -> int:
        """The most features that a pipeline's first step can let through."""
        count = self.evaluator.n_features(model.members)
        if isinstance(steps[0], FilterEmbeddedSelector):
            return min(count, keep_count(steps[0].keep, self._problem.data.shape[1]))
        return count

    def _record(self, proposal: Proposal, result: CVResult, origin: str, protected: bool) -> None:
        key = proposal.key
        trial = self.trial_of(proposal, result, origin)
        self.proposals[key] = proposal
        self.done[key] = trial
        if self._outscores_leader(trial) and (protected or self._clearly_beats_seed(trial)):
            self.leaders.append(key)
            if protected:
                self._protected = trial

        note = f"{len(self.done)} pipelines"
        if self.leader is not None:
            seconds = self.leader.result.seconds
            self.evaluator.reserve_refit(seconds, with_ensemble=self._setup.with_ensemble)
            note += f", best {self.leader.result.mean:.4f}"
        share_of_time = self.deadline.elapsed / self.deadline.seconds
        share_of_work = len(self.done) / self._setup.n_planned
        self._report(max(share_of_time, share_of_work), 1, note)

    def _outscores_leader(self, trial: Trial) -> bool:
        if self.leader is None:
            return bool(trial.result.scores)
        return trial.result.mean > self.leader.result.mean + _ROUNDING

    def _clearly_beats_seed(self, trial: Trial) -> bool:
        """By two standard errors, which count the rows too: a few folds can agree by chance."""
        if self._protected is None:
            return True
        held_out = self._problem.held_out
        score = held_out.score(self.evaluator.outputs(trial.model))
        seeds_score = held_out.score(self.evaluator.outputs(self._protected.model))
        lead = score - seeds_score
        return lead.mean > 2 * lead.standard_error


def _can_be_written(member: object) -> bool:
    """Whether a member is a gene of one filter, as those of a ``VotingLearner`` have to be."""
    return isinstance(member, GeneMember) and len(member.gene.voters) == 1
