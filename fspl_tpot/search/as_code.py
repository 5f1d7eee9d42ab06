"""A search's model in terms of public names, for an exported script."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from fspl_tpot.export.source import Code, Source
from fspl_tpot.learners.catalogue import is_built_in
from fspl_tpot.learners.gene import Gene
from fspl_tpot.search.finish import FinalModel
from fspl_tpot.search.recipes import BuildOptions, GeneMember


def model_as_code(model: FinalModel, options: BuildOptions) -> Any:
    """An unfitted ensemble whose members ``Source`` can write."""
    genes = [member for member in model.recipe.members if isinstance(member, GeneMember)]
    own = {member.kind for member in genes if not is_built_in(member.kind, member.learner)}
    if own:
        raise ValueError(f"The learners {sorted(own)} are your own. Use standalone=True.")
    arguments = {"random_state": options.seed, **options.table}
    if model.ensemble._target.is_regression:
        arguments = {"outputs": 1, **arguments}

    # A member that is no gene is written as its pipeline. So is one without a recipe, which a
    # search from an earlier release may have.
    members: list[tuple[str, Any]] = []
    for (_, pipeline), recipe in zip_longest(model.ensemble.members, model.recipe.members):
        code = _gene_code(recipe.gene, arguments) if isinstance(recipe, GeneMember) else pipeline
        members.append((f"member{len(members) + 1}", code))
    parameters = model.ensemble.get_params(deep=False) | {"members": members}
    return type(model.ensemble)(**parameters)


def _gene_code(gene: Gene, arguments: Mapping[str, Any]) -> Code:
    """Code that makes the pipeline of a gene."""
    source = Source(wrap=True)
    if len(gene.voters) == 1 and len(gene.members) == 1:
        (learner,) = gene.members
        written = [repr(value) for value in (*gene.voters[0], learner.name)]
        written += [f"{name}={value!r}" for name, value in learner.items]
        make_gene = f"Gene.simple({', '.join(written)})"
    else:
        in_play = replace(gene, filters=gene.filters[: len(gene.voters)], learners=gene.members)
        make_gene = f"Gene.from_dict({source.write(in_play.to_dict())})"
    options = ", ".join(f"{name}={source.write(value)}" for name, value in arguments.items())
    return Code(f"{make_gene}.to_pipeline({options})", {"Gene": Gene, **source.names})
