"""The best of the shortlist's first k, beside the k candidates that are best on average."""

import numpy as np
import pandas as pd

from benchmarks.manual import lead, markdown
from fspl_tpot import MetaModel
from fspl_tpot.meta.explanation import regret_bound
from fspl_tpot.meta.recommendation import complementary, scenarios
from fspl_tpot.meta_training.training import family_folds

PEERS = ()
SCORES = {
    "accuracy": "classification",
    "next_model_auc": "classification",
    "r2": "regression",
    "next_model_r2": "regression",
}
LENGTHS = (1, 3, 5)


def cases():
    return ({"arm": score} for score in SCORES)


def measure(case: dict) -> dict:
    score, training = case["arm"], MetaModel.shipped(SCORES[case["arm"]]).experience
    regrets, ours, constant, is_within = training.regrets(score), [], [], []
    for train, test in family_folds(training, 5, 0, least=2):
        model = MetaModel().fit(training.take(train))
        usual = regrets.iloc[train].mean().nsmallest(max(LENGTHS)).index
        for table, predicted in model.predict(
            training.features.iloc[test], scoring=score
        ).iterrows():
            outcomes = scenarios(model, training.features.loc[table], predicted, score)
            chosen = complementary(predicted, *outcomes, max(LENGTHS))
            ours.append(regrets.loc[table, chosen].cummin().round(2).tolist())
            constant.append(regrets.loc[table, usual].cummin().round(2).tolist())
            is_within.append(ours[-1][0] <= regret_bound(predicted.min()))
    return {"ours": ours, "constant": constant, "coverage": round(np.mean(is_within), 2)}


def report(rows):
    table = []
    for row in rows.itertuples():
        ours, constant = pd.DataFrame(row.ours), pd.DataFrame(row.constant)
        cells = {
            f"k = {k}": f"{ours[k - 1].mean():.2f}; {lead(constant[k - 1], ours[k - 1], 2)}"
            for k in LENGTHS
        }
        table.append(
            {"Score": f"`{row.arm}`", **cells, "In the 90% interval": f"{row.coverage:.0%}"}
        )
    return {"recommend": markdown(table)}
