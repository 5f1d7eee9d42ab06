"""The tables on which selectors are scored. No constant was chosen on their families."""

#: 200 features or more.
WIDE = [
    *("arcene", "arrhythmia", "cnae_9", "hiva", "internetads_binary", "isolet", "oh15", "scene"),
    *("lsvt_voice_rehabilitation", "micro_mass_mixed_spectra", "microarray_gravier", "tox_171"),
    *("microarray_singh", "microarray_alon", "microbiome_qin2014_healthy_cirrhosis", "pcmac"),
    *("microbiome_kostic", "forage_type_nir", "chess_forum_endgame", "ucr_osuleaf"),
    *("atp1d", "microbiome_ravel_ph", "oes10", "cassava_pigment_nir", "cookie_fat_nir"),
    *("cp_cross_color_markers", "imdb_rating_words", "influenza_date_snps", "lake_ph_diatoms"),
    *("mercedes_test_time", "pac_retention", "solubility"),
]
NARROW = [
    *("bank_marketing", "credit_g", "spambase", "splice", "sick", "polish_bankruptcy", "colic"),
    *("qsar_biodegradation", "steel_plates_faults", "ozone_eighthr", "eucalyptus", "vehicle"),
    *("infarction_pulmonary_edema", "ionosphere", "wdbc", "defect_pc4", "oil_spill", "emotions"),
    *("first_order_theorem", "cylinder_bands"),
    *("abalone", "cpu_act", "bike_sharing", "pol", "concrete", "ames_house_prices", "wq", "pbc"),
    *("housing", "life_expectancy", "residential_building", "baseball_salary"),
]
