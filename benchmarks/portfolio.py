"""Mine the shipped portfolios, from tables of families that no search is scored on.

Usage: python -m benchmarks.portfolio CORPUS STORE

The folder STORE gets a meta-dataset for each task, and a later run goes on from there. The shipped
meta-models are then written anew, from the shipped meta-datasets and these portfolios.
"""

import argparse
import tempfile
from pathlib import Path

from fspl_tpot import MetaDataset, MetaModel, PipelineSpec
from fspl_tpot.meta.model import SHIPPED
from fspl_tpot.meta_training.portfolio_mining import mine_portfolio

#: A third of each are wide, and a third are long.
TABLES = {
    "classification": [
        "birds",
        "microbiome_qin2014_healthy_cirrhosis",
        "microbiome_yatsunenko_usa_malawi",
        "lsvt_voice_rehabilitation",
        "microbiome_claesson",
        "microbiome_turnbaugh_obese_lean_all",
        "ucr_arrowhead",
        "scene",
        "microbiome_kostic",
        "ucr_gunpoint",
        "mushroom",
        "defect_mylyn",
        "kdd_ipums_la_98_small",
        "robot_nav_sensor_readings_24",
        "mnist_binary",
        "adult",
        "eeg_eye_state",
        "cardiotocography_3class",
        "page_blocks",
        "waveform5000",
        "defect_pc1",
        "defect_mw1",
        "prnn_crabs",
        "stamps_binary",
        "spectrometer",
        "ucr_twoleadecg",
        "breast_cancer_coimbra",
        "maternal_health_risk",
        "ucr_proximalphalanxoutlinecorrect",
        "qualitative_bankruptcy",
    ],
    "regression": [
        "influenza_date_snps",
        "wifi_longitude",
        "oes97",
        "atp7d",
        "lake_ph_diatoms",
        "pac_retention",
        "parkinsons_telemonitoring",
        "gold_returns",
        "wine_quality",
        "wind",
        "cal_housing",
        "casp",
        "tecator",
        "absenteeism",
        "jura",
        "no2",
        "socmob",
        "qsar_aquatic_toxicity",
    ],
}


def build(corpus: Path, task: str, out: Path) -> MetaDataset:
    with tempfile.TemporaryDirectory() as folder:
        for name in TABLES[task]:
            Path(folder, f"{name}.csv.gz").symlink_to(corpus.resolve() / task / f"{name}.csv.gz")
        return MetaDataset.build(
            folder,
            target="target",
            out=out,
            manifest=corpus / "manifest.csv",
            task=task,
            candidates=[PipelineSpec()],
            repeats=1,
            max_rows=1500,
            time_limit=2,
            distractors=0.15,
            portfolio=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    arguments.store.mkdir(exist_ok=True)
    for task in TABLES:
        folder = arguments.store / task
        portfolio = mine_portfolio(build(arguments.corpus, task, folder), folder)
        model = MetaModel(portfolio=portfolio).fit(MetaDataset.shipped(task))
        model.save(SHIPPED / f"{task}-model.json")
        print(task, *portfolio.genes, sep="\n")


if __name__ == "__main__":
    main()
