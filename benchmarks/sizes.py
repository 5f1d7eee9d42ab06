"""Whether a meta-model could choose the number of features better than the selector's own rule.

It gets the evidence and the selector's curve, learns the test score at multiples of the selector's
size, and is cross-validated over tables. No table here is of a family in the selector benchmark.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from benchmarks import corpus
from benchmarks.manual import lead, markdown
from benchmarks.subsets import PENALTIES, Split, stability
from fspl_tpot import FSPLSelector
from fspl_tpot.meta.training_data import FEATURE_PRICE

PEERS = ()
#: Each is of a family of its own.
TABLES = [
    "aloi_binary",
    "analcatdata_authorship",
    "analcatdata_marketing",
    "anneal",
    "arabidopsis_glucosinolate_markers",
    "auto93",
    "aviation_reports_tmc2007",
    "backache",
    "birds",
    "bone_marrow",
    "cardiotocography_10class",
    "communities_crime",
    "corel5k",
    "country_growth",
    "defect_ant_1_7",
    "defect_ar4",
    "defect_jm1",
    "defect_kc2",
    "defect_mc1",
    "defect_zxing",
    "dti_pasat",
    "enron_email",
    "financial_distress",
    "fred_md_production",
    "gold_returns",
    "human_region_alleles",
    "kr_vs_kp",
    "leukemia_haslinger",
    "lymphoma_alizadeh",
    "medical_text",
    "mfeat_zernike",
    "microarray_christensen",
    "microarray_sorlie",
    "microarray_su",
    "microbiome_atlas_age",
    "microbiome_claesson",
    "microbiome_gevers_ileum",
    "microbiome_karlsson_normal_diabetes",
    "microbiome_qin2012_healthy_diabetes",
    "microbiome_sokol_healthy_cd",
    "microbiome_turnbaugh_obese_lean_all",
    "microbiome_yatsunenko_usa_malawi",
    "molecular_promotor_gene",
    "mushroom",
    "optdigits",
    "osales",
    "parkinsons",
    "pollen_july_temperature",
    "rat_eye_trim32",
    "robot_failure_lp1",
    "scpf",
    "semeion",
    "slashdot_mobile",
    "sonar",
    "spectrometer",
    "statlog_meta",
    "sylva_prior",
    "tecator",
    "texture",
    "tr23",
    "triazines",
    "uci_gas",
    "uci_keggdirected",
    "uci_sml",
    "ucr_acsf1",
    "ucr_arrowhead",
    "ucr_distalphalanxoutlineagegroup",
    "ucr_motestrain",
    "ucr_plane",
    "ucr_powercons",
    "ucr_twoleadecg",
    "urine_metabolome_age",
    "warpar10p",
    "warppie10p",
    "weight_lifting_har",
    "wifi_longitude",
]
MULTIPLES = np.array([0.25, 0.5, 1, 2, 4, np.inf])
OWN = 2


def cases():
    return ({"arm": "FSPLSelector", "table": table} for table in TABLES)


def measure(case: dict) -> dict:
    X, y, task = corpus.read(case["table"], 600)
    folds, lists = [], []
    for fold in corpus.folds(y, task)[:2]:
        split = Split(X, y, task, *fold)
        selector = FSPLSelector(task=task).fit(split.raw, split.y)
        q_values, kept = selector.columns_["q_value"], selector.support_.sum()
        sizes = np.clip(np.ceil(kept * MULTIPLES), 1, X.shape[1]).astype(int)
        lists.append([np.argsort(selector.columns_["rank"].to_numpy())[:size] for size in sizes])
        if not selector._verdict.has_signal:  # One feature is kept then, whatever chooses the size.
            sizes, lists[-1] = np.full(len(sizes), kept), [lists[-1][OWN]] * len(sizes)
        scores = {n: np.mean(split.scores(lists[-1][-1][:n])) for n in set(sizes)}
        curve = np.interp(sizes, selector.curve_["size"], 100 * selector.curve_["score"])
        evidence = [len(split.y), X.shape[1], kept, task == "regression", curve[OWN]]
        evidence += [
            *(curve - curve[OWN]),
            *((q_values <= q).sum() / kept for q in (0.01, 0.2, 0.5)),
        ]
        figures = {"evidence": evidence, "scores": [scores[n] for n in sizes], "sizes": sizes}
        folds.append({name: np.round(values, 2) for name, values in figures.items()})
    overlaps = [[stability([a, b], X.shape[1]) for b in lists[1]] for a in lists[0]]
    return {"folds": folds, "stability": overlaps}


def report(rows: pd.DataFrame) -> dict[str, str]:
    folds = [fold for pair in rows["folds"] for fold in pair]
    evidence, scores, sizes = (np.array([fold[name] for fold in folds]) for name in folds[0])
    shares, tables = sizes / evidence[:, 1:2], np.arange(len(folds)) // 2
    worth = scores - FEATURE_PRICE * shares
    picks = {"The selector's rule": np.full(len(folds), OWN)}
    for name, model in {
        "Extra trees": ExtraTreesRegressor(300, min_samples_leaf=5, random_state=0),
        "Ridge regression": make_pipeline(QuantileTransformer(), RidgeCV(PENALTIES)),
    }.items():
        gains = (worth - worth[:, [OWN]]).clip(-5, 5)
        found = cross_val_predict(model, evidence, gains, groups=tables, cv=GroupKFold(10))
        picks[name] = found.argmax(axis=1)
    picks |= {"Always twice as many": picks["The selector's rule"] + 1}
    picks |= {"All features": np.full(len(folds), -1)}

    def by_table(values: np.ndarray, pick: np.ndarray) -> pd.Series:
        return pd.Series(values[np.arange(len(pick)), pick]).groupby(tables).mean()

    def stabilities(pick: np.ndarray) -> pd.Series:
        """Keeping everything is stable and selects nothing, so those tables are left out."""
        found = np.array(rows["stability"].tolist())[np.arange(len(rows)), pick[::2], pick[1::2]]
        return pd.Series(found).where(by_table(shares, pick) < 1)

    own = picks["The selector's rule"]
    table = [
        {
            "What chooses the size": name,
            "Gain in score": lead(by_table(scores, pick), by_table(scores, own), 2)
            * (pick is not own),
            "Gain in stability": lead(stabilities(pick), stabilities(own), 2)
            * (name in [*picks][1:4]),
            "Kept, mean": f"{by_table(shares, pick).mean():.0%}",
        }
        for name, pick in picks.items()
    ]
    return {"sizes": markdown(table)}
