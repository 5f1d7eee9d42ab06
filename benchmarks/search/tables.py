"""The tables on which the searches are scored, with the number of test splits of each.

A split tests on a third of the rows, and a table has as many as make 300 test rows. No table of
these families is used to mine the portfolio or to choose a constant of the searches.
"""

#: 500 features or more.
WIDE = {
    "cnae_9": 1,
    "enron_email": 1,
    "hiva": 1,
    "internetads_binary": 1,
    "oh15": 1,
    "isolet": 1,
    "chess_forum_endgame": 1,
    "human_region_alleles": 1,
    "imdb_rating_words": 1,
    "micro_mass_pure_spectra": 2,
    "forage_type_nir": 3,
    "microbiome_ravel_nugent_category": 3,
    "microarray_gravier": 6,
    "cassava_pigment_nir": 4,
    "cp_cross_color_markers": 3,
}
#: 3,000 rows or more.
LONG = dict.fromkeys(
    [
        "bank_marketing",
        "credit_card_default",
        "first_order_theorem",
        "phoneme",
        "spambase",
        "splice",
        "polish_bankruptcy",
        "defect_jm1",
        "sick",
        "abalone",
        "cpu_act",
        "bike_sharing",
        "pol",
        "mercedes_test_time",
        "space_ga",
    ],
    1,
)
#: Neither wide nor long.
OTHERS = {
    "credit_g": 1,
    "qsar_biodegradation": 1,
    "steel_plates_faults": 1,
    "ozone_eighthr": 1,
    "infarction_pulmonary_edema": 1,
    "yeast_expression": 1,
    "eucalyptus": 2,
    "vehicle": 2,
    "arrhythmia": 2,
    "concrete": 1,
    "ames_house_prices": 1,
    "communities_crime": 1,
    "solubility": 1,
    "microbiome_atlas_age": 1,
    "wq": 1,
}
TABLES = WIDE | LONG | OTHERS
#: For the five-minute runs and for TPOT's own classes. TPOT 1.1's long runs take the first ten.
FEWER = [
    "cnae_9",
    "spambase",
    "credit_g",
    "solubility",
    "chess_forum_endgame",
    "abalone",
    "steel_plates_faults",
    "oh15",
    "polish_bankruptcy",
    "concrete",
    "hiva",
    "bank_marketing",
    "qsar_biodegradation",
    "imdb_rating_words",
    "phoneme",
    "cpu_act",
    "internetads_binary",
    "yeast_expression",
    "microbiome_atlas_age",
    "enron_email",
]
