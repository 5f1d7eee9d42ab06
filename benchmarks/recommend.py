"""The best of the shortlist's first k, beside the k candidates that are best on average."""

import numpy as np
import pandas as pd

from benchmarks.manual import lead, markdown
from fspl_tpot import MetaModel
from fspl_tpot.meta.explanation import regret_bound
from fspl_tpot.meta.recommendation import complementary, scenarios
from fspl_tpot.meta_training.training import family_folds

PEERS = ()
#: Each score, and the task whose meta-model predicts it.
SCORES = {
    "accuracy": "classification",
    "next_model_auc": "classification",
    "r2": "regression",
    "next_model_r2": "regression",
}
#: The lengths of the shortlist that are reported.
LENGTHS = (1, 3, 5)


def cases():
    return ({"arm": score} for score in SCORES)


def measure(case: dict) -> dict:
    score = case["arm"]
    training = MetaModel.shipped(SCORES[score]).experience
    regrets = training.regrets(score)

    def best_so_far(table, candidates) -> list[float]:
        """The regret of the best of the first candidate, of the first two, and so on."""
        return regrets.loc[table, candidates].cummin().round(2).tolist()

    ours = []
    constant = []
    is_within_bound = []
    for train, test in family_folds(training, 5, 0, least=2):
        model = MetaModel().fit(training.take(train))
        best_on_average = regrets.iloc[train].mean().nsmallest(max(LENGTHS)).index
        predictions = model.predict(training.features.iloc[test], scoring=score)
        for table, predicted in predictions.iterrows():
            outcomes = scenarios(model, training.features.loc[table], predicted, score)
            shortlist = complementary(predicted, *outcomes, max(LENGTHS))
            our_regrets = best_so_far(table, shortlist)
            ours.append(our_regrets)
            constant.append(best_so_far(table, best_on_average))
            is_within_bound.append(our_regrets[0] <= regret_bound(predicted.min()))
    return {"ours": ours, "constant": constant, "coverage": round(np.mean(is_within_bound), 2)}


def report(rows):
    lines = []
    for row in rows.itertuples():
        line = {"Score": f"`{row.arm}`"}
        for k in LENGTHS:
            ours = pd.DataFrame(row.ours)[k - 1]
            constant = pd.DataFrame(row.constant)[k - 1]
            line[f"k = {k}"] = f"{ours.mean():.2f}; {lead(constant, ours, digits=2)}"
        line["In the 90% interval"] = f"{row.coverage:.0%}"
        lines.append(line)
    return {"recommend": markdown(lines)}
